// What several screens are built from. Each tone has a sign as well as a colour.

import { h } from "./dom.js";
import { query, refresh } from "./screen.js";
import { count, sentence } from "./words.js";

const SIGNS = { good: "✓", bad: "✕", warn: "!", busy: "▸", plain: "–", unknown: "?" };

export const sign = (tone) => h("span.sign", { class: tone, "aria-hidden": true }, SIGNS[tone]);
export const badge = (tone, text) => h("span.badge", { class: tone }, sign(tone), text);
export const notice = (tone, ...content) => h("div.notice", { class: tone }, sign(tone), h("div", content));
export const card = (title, ...content) =>
  h("section.card", { key: title, "aria-label": title }, h("h2", title), content);

/** It keeps the focus when it is `off`, which a disabled button would lose. */
export const button = (label, onclick, { off = false, ...props } = {}) =>
  h("button", { type: "button", "aria-disabled": off || null, onclick: off ? null : onclick, ...props }, label);

/** Rows of [name, value]. A row that is false is left out. */
export const facts = (rows) =>
  h(
    "dl.facts",
    rows.filter(Boolean).map(([name, value]) => h("div", { key: name }, h("dt", name), h("dd", value))),
  );

export const tiles = (rows) =>
  h(
    "dl.tiles",
    rows
      .filter(Boolean)
      .map(([name, value, remark, tone]) =>
        h("div", { key: name, class: tone }, h("dt", name), h("dd", value, remark && h("small", remark))),
      ),
  );

/** Parts of [kind, amount, text], as a bar and in words. Each kind has its own pattern. */
export function shares(parts, whole = parts.reduce((sum, [, amount]) => sum + amount, 0)) {
  const some = parts.filter(([, amount]) => amount > 0);
  return h(
    "div.shares",
    h(
      "div.bar",
      { "aria-hidden": true },
      some.map(([kind, amount]) =>
        h("i", { key: kind, class: kind, width: `${Math.min(100, (100 * amount) / whole)}%` }),
      ),
    ),
    h(
      "ul.legend",
      some.map(([kind, , text]) => text && h("li", { key: kind }, h("i", { class: kind }), text)),
    ),
  );
}

export const table = (label, heads, rows) =>
  h(
    "div.scrolls",
    { role: "group", tabindex: 0, "aria-label": label },
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          heads.map((head) => h("th", { scope: "col" }, head)),
        ),
      ),
      h(
        "tbody",
        rows.map((cells) =>
          h(
            "tr",
            cells.map((cell) => h("td", cell)),
          ),
        ),
      ),
    ),
  );

export function pager(label, text, back, on) {
  return (
    (back || on) &&
    h(
      "nav.pager",
      { "aria-label": label },
      button("Previous", back, { off: !back }),
      h("span", text),
      button("Next", on, { off: !on }),
    )
  );
}

export function offsetPager({ of, at, size, count: all }) {
  const turn = (offset) => offset >= 0 && offset < all && (() => query.set({ offset }));
  const text = `${count(at + 1)} to ${count(Math.min(all, at + size))} of ${count(all)} ${of}`;
  return pager(`Pages of ${of}`, text, turn(at - size), turn(at + size));
}

/** A box that searches once typing pauses. `restart` names what a new search sets back. */
export function searchBox(label, restart) {
  let text = query.get("find"),
    timer = 0;
  const oninput = ({ target }) => {
    text = target.value;
    clearTimeout(timer);
    timer = setTimeout(() => target.isConnected && query.set({ find: text.trim(), [restart]: "" }), 250);
  };
  return () => h("label.search", h("span", label), h("input", { type: "search", maxlength: 64, value: text, oninput }));
}

/** Something that the user sets going, and the line that says how it went. One runs at a time. */
export class Action {
  #outcome = null;
  busy = false;

  /** `work` may return [tone, text]. */
  async run(work, meanwhile = "Working…") {
    if (this.busy) return;
    this.busy = true;
    this.#outcome = ["busy", meanwhile];
    const outcome = await work().catch((problem) => ["bad", sentence(problem.message)]);
    await refresh();
    this.#outcome = outcome;
    this.busy = false;
  }

  view() {
    const [tone, text] = this.#outcome ?? [];
    return h("p.outcome", { role: "status", class: tone }, text && [sign(tone), h("span", text)]);
  }
}
