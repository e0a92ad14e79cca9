// Giving a household its page: an account, a link that signs it in, and that link as a QR code.

import { call, get } from "./api.js";
import { h } from "./dom.js";
import { Action, button, card, notice } from "./parts.js";
import { when } from "./words.js";

const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;

export class Handover {
  #action = new Action();
  #made = null; // the only copy of the link

  constructor(heater) {
    this.heater = heater;
    this.account = `${heater}-home`;
  }

  load(households) {
    return Promise.all(households.map(async (name) => [name, (await get(`v1/accounts/${name}/tokens`)).items]));
  }

  async #link(account) {
    const { id, token } = await call("POST", `v1/accounts/${account}/tokens`, { body: { label: "link" } });
    const link = `${location.origin}${location.pathname}#token=${token}`;
    this.#made = { id, account, link, code: await call("POST", "status/qr", { body: link }) };
    return ["good", "The link is made. It is shown only now."];
  }

  #create(event) {
    event.preventDefault();
    return this.#action.run(async () => {
      await call("POST", "v1/accounts", { body: { name: this.account, role: "household", heaters: [this.heater] } });
      return this.#link(this.account);
    });
  }

  #revoke(account, id) {
    return (
      confirm(`Sign out every browser and program that uses token ${id} of ${account}?`) &&
      this.#action.run(async () => {
        await call("DELETE", `v1/accounts/${account}/tokens/${id}`);
        if (this.#made?.id === id) this.#made = null;
        return ["good", "It is revoked."];
      })
    );
  }

  view(households) {
    const made = this.#made;
    return card(
      "Household",
      households.map(([account, tokens]) =>
        h(
          "div.household",
          { key: account },
          h(
            "div.heading",
            h("b", account),
            button("Make a sign-in link", () => this.#action.run(() => this.#link(account))),
          ),
          h(
            "ul",
            tokens.map(({ id, label, created_ms }) =>
              h(
                "li.heading",
                { key: id },
                h("span.quiet", `${label || "token"} ${id}, made ${when(created_ms)}`),
                button("Revoke", () => this.#revoke(account, id), { "aria-label": `Revoke ${id}` }),
              ),
            ),
          ),
        ),
      ),
      !households.length &&
        h(
          "form",
          { onsubmit: (event) => this.#create(event) },
          h("p", "No household has this heater yet."),
          h(
            "div.buttons",
            h(
              "label",
              "Name for its account",
              h("input", {
                required: true,
                maxlength: 64,
                pattern: "[A-Za-z0-9][A-Za-z0-9_.\\-]*",
                title: "Letters, digits, - _ and .",
                value: this.account,
                oninput: ({ target }) => {
                  this.account = target.value;
                },
              }),
            ),
            h("button", "Create it, with a sign-in link"),
          ),
        ),
      this.#action.view(),
      made &&
        h(
          "div.link",
          h("img", { src: made.code, alt: `QR code that signs in as ${made.account}` }),
          h(
            "label",
            "Sign-in link",
            h("input", { readonly: true, value: made.link, onfocus: ({ target }) => target.select() }),
          ),
          h("p.quiet", "Whoever has it can see and set this home's heaters, until you revoke it."),
          LOOPBACK.test(location.hostname) &&
            notice(
              "warn",
              `A phone cannot reach ${location.hostname}. Open this page at the address that the household will use, and make the link there.`,
            ),
        ),
    );
  }
}
