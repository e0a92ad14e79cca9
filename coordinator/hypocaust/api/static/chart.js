// A heater's last day: temperature above, mean power below. A silence is a gap in both.

import { h } from "./dom.js";
import { degrees, duration, energy, watts, when } from "./words.js";

const plot = (kind, ...paths) => h("svg", { class: kind, viewBox: "0 0 100 100", preserveAspectRatio: "none" }, paths);

/** Without `names` for the legend it is the small chart of a card, which has no scales. */
export function chart(heater, nowMs, names) {
  const spans = heater.history.map(([until, length, temp, upper, target, boards, resistance]) => ({
    from: until - length,
    until,
    length,
    temp,
    upper,
    target,
    boards,
    resistance,
  }));
  if (!spans.length) return names && h("p.quiet", "There is nothing to draw yet.");
  const twoProbes = spans.some((span) => span.upper != null);
  const main = twoProbes ? "upper" : "temp";
  const lines = { target: "target", ...(twoProbes && names?.bottom && { bottom: "temp" }), main };

  const first = spans[0].from;
  const x = (ms) => ((100 * (ms - first)) / (nowMs - first)).toFixed(2);
  const values = (field) => spans.map((span) => span[field]).filter((mc) => mc != null);
  const all = Object.values(lines).flatMap(values);
  const low = Math.floor(Math.min(...all) / 1000 - 0.2) * 1000,
    high = Math.ceil(Math.max(...all) / 1000 + 0.2) * 1000;
  const mostW = Math.max(200, ...spans.map((span) => span.boards + span.resistance));

  const line = (field) =>
    spans
      .map((span, i) => {
        if (span[field] == null) return "";
        const y = (100 - (100 * (span[field] - low)) / (high - low)).toFixed(2);
        const joined = spans[i - 1]?.until === span.from && spans[i - 1][field] != null;
        if (!joined) return `M${x(span.from)} ${y}H${x(span.until)}`;
        return field === "target" ? `H${x(span.until)}V${y}` : `L${x(span.until)} ${y}`;
      })
      .join("");
  const area = (floor, field) =>
    h("path", {
      d: spans
        .filter((span) => span[field] > 0)
        .map((span) => {
          const y = (w) => (100 - (100 * w) / mostW).toFixed(2);
          return `M${x(span.from)} ${y(floor(span))}V${y(floor(span) + span[field])}H${x(span.until)}V${y(floor(span))}Z`;
        })
        .join(""),
    });

  const total = (field) => energy(spans.reduce((sum, span) => sum + (span[field] * span.length) / 1000, 0));
  const read = values(main);
  const range = read.length ? `${degrees(Math.min(...read))} to ${degrees(Math.max(...read))}` : "no reading";
  const label =
    `Temperature and power over ${duration(nowMs - first)}: ${range}; ` +
    `${total("boards")} from the computers and ${total("resistance")} from the element`;
  const scale = (top, bottom) => names && h("div.scale", h("span", top), h("span", bottom));
  const key = (kind, text) => h("li", h("i", { class: kind }), text);
  return h(
    "figure.chart",
    { class: names ? "large" : "small" },
    h(
      "div.panels",
      { role: "img", "aria-label": label },
      scale(degrees(high, 0), degrees(low, 0)),
      h(
        "div.temperatures",
        plot(
          "lines",
          Object.entries(lines).map(([kind, field]) => h("path", { class: kind, d: line(field) })),
        ),
      ),
      scale(watts(mostW), "0"),
      h(
        "div.powers",
        plot(
          "boards",
          area(() => 0, "boards"),
        ),
        plot(
          "resistance",
          area((span) => span.boards, "resistance"),
        ),
      ),
      names && h("div.times", h("span", when(first)), h("span", "now")),
    ),
    names &&
      h(
        "figcaption",
        h(
          "ul.legend",
          key("line main", names.main),
          lines.bottom && key("line bottom", names.bottom),
          key("line target", "Target"),
          key("boards", `${names.boards} ${total("boards")}`),
          names.resistance && key("resistance", `${names.resistance} ${total("resistance")}`),
        ),
      ),
  );
}
