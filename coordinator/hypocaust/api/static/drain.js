// Taking a heater or a site out of service, and putting it back.

import { call, session } from "./api.js";
import { h } from "./dom.js";
import { Action, button, card } from "./parts.js";
import { when } from "./words.js";

const GRACE = [
  [0, "at once"],
  [600_000, "after 10 minutes"],
  [3_600_000, "after an hour"],
  [86_400_000, "after a day"],
];

export class Drain {
  #action = new Action();
  #withinMs = 3_600_000;

  constructor(path, subject) {
    Object.assign(this, { path, subject });
  }

  view(deadlineMs, nowMs) {
    const drained = deadlineMs != null;
    const change = () =>
      this.#action.run(async () => {
        await call(drained ? "DELETE" : "PUT", this.path, drained ? {} : { body: { within_ms: this.#withinMs } });
        return ["good", drained ? "It is back in service." : "It is drained."];
      });
    return card(
      "Drain",
      h(
        "p",
        !drained
          ? `This ${this.subject} is in service. Drained, it takes no new work, and heats with its back-up.`
          : deadlineMs > nowMs
            ? `It takes no new work. What still runs at ${when(deadlineMs)} goes back to the queue.`
            : `It has been out of service since ${when(deadlineMs)}.`,
      ),
      session.me.role === "operator" &&
        h(
          "div.buttons",
          !drained &&
            h(
              "label",
              "Stop what still runs",
              h(
                "select",
                {
                  value: this.#withinMs,
                  onchange: ({ target }) => {
                    this.#withinMs = +target.value;
                  },
                },
                GRACE.map(([value, label]) => h("option", { value }, label)),
              ),
            ),
          button(drained ? "Put back in service" : `Drain this ${this.subject}`, change),
        ),
      this.#action.view(),
    );
  }
}
