// The month that a bill or a refund is shown for. Statements count whole days of UTC.

import { h } from "./dom.js";
import { button } from "./parts.js";
import { refresh } from "./screen.js";

export class Month {
  #back = 0;

  #day(day, later = 0) {
    const now = new Date();
    return new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - this.#back + later, day));
  }

  /** This month is left to the coordinator, whose clock counts. */
  days() {
    return this.#back ? { last_day: this.#day(0, 1).toISOString().slice(0, 10) } : {};
  }

  view() {
    const turn = (by) => () => {
      this.#back += by;
      return refresh();
    };
    const name = this.#day(1).toLocaleDateString("en", { month: "long", year: "numeric", timeZone: "UTC" });
    return h(
      "div.pager.month",
      button("‹", turn(1), { "aria-label": "Earlier month" }),
      h("span", { "aria-live": "polite" }, this.#back ? name : "This month so far"),
      button("›", turn(-1), { "aria-label": "Later month", off: !this.#back }),
    );
  }
}
