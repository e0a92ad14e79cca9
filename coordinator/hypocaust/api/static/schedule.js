// The weekly schedule: read as a few lines, and edited as steps of [days, minute, target_mc].

import { get, session } from "./api.js";
import { h } from "./dom.js";
import { button, notice } from "./parts.js";
import { setting } from "./words.js";

const DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const GROUPS = { 127: "Every day", 31: "Weekdays", 96: "Weekend" };
const FACTORY_ZONE = "UTC0";

const dayNames = (days) =>
  GROUPS[days] ??
  DAYS.filter((_, bit) => (days >> bit) & 1)
    .map((day) => day.slice(0, 3))
    .join(", ");
export const timeOf = (minute) =>
  [Math.floor(minute / 60), minute % 60].map((part) => String(part).padStart(2, "0")).join(":");
const minuteOf = (time) =>
  time
    .split(":")
    .slice(0, 2)
    .reduce((hours, minutes) => 60 * hours + +minutes);
const focus = (selector) => setTimeout(() => [...document.querySelectorAll(selector)].at(-1)?.focus());

export class ScheduleEditor {
  #steps = null; // as typed, while it is being edited
  #problem = "";
  #zone = { name: Intl.DateTimeFormat().resolvedOptions().timeZone, rule: null, wanted: false };

  constructor() {
    get("status/time-zone", { name: this.#zone.name }).then(
      (rule) => {
        this.#zone.rule = rule;
      },
      () => {},
    );
  }

  /** `send(changes)` resolves to whether the heater applied them. */
  view(settings, limits, send) {
    return this.#steps ? this.#form(settings, limits, send) : this.#summary(settings, limits);
  }

  #elsewhere({ time_zone }) {
    const { rule } = this.#zone;
    return rule && rule !== time_zone && (time_zone === FACTORY_ZONE ? "UTC" : time_zone);
  }

  #summary(settings, limits) {
    const byDays = new Map();
    for (const [days, minute, mc] of [...settings.schedule].sort((a, b) => a[0] - b[0] || a[1] - b[1])) {
      byDays.set(days, [...(byDays.get(days) ?? []), `${timeOf(minute)}\u00a0→\u00a0${setting(mc)}`]);
    }
    const edit = () => {
      const [day, night] = limits.tank ? [settings.target_mc, Math.min(settings.target_mc, 55_000)] : [20_000, 17_000];
      const rows = settings.schedule.length
        ? settings.schedule
        : [
            [127, 390, day],
            [127, 1320, night],
          ];
      this.#steps = rows.map(([days, minute, mc]) => ({ days, time: timeOf(minute), celsius: mc / 1000 }));
      // A zone that somebody has chosen stays, even if this phone is abroad.
      this.#zone.wanted =
        settings.time_zone === FACTORY_ZONE && !settings.schedule.length && session.me.role === "household";
      this.#problem = "";
      focus(".step:first-of-type input[type=time]");
    };
    return [
      byDays.size
        ? h(
            "dl.facts",
            [...byDays].map(([days, steps]) => h("div", h("dt", dayNames(days)), h("dd", steps.join(", ")))),
          )
        : h("p", "None: the target holds all week."),
      byDays.size > 0 &&
        this.#elsewhere(settings) &&
        h("p.quiet", `These times are on the heater's clock (${this.#elsewhere(settings)}), not this device's.`),
      button(byDays.size ? "Change the schedule" : "Set a schedule", edit, { class: "edit-schedule" }),
    ];
  }

  #form(settings, limits, send) {
    const steps = this.#steps,
      zone = this.#zone;
    const close = () => {
      this.#steps = null;
      focus(".edit-schedule");
    };
    const onsubmit = async (event) => {
      event.preventDefault();
      const schedule = steps.map(({ days, time, celsius }) => [days, minuteOf(time), Math.round(celsius * 1000)]);
      this.#problem = flaw(schedule);
      const moved = zone.wanted && this.#elsewhere(settings) ? { time_zone: zone.rule } : {};
      if (!this.#problem && (await send({ schedule, ...moved }))) close();
    };
    const add = () => {
      steps.push({ days: 127, celsius: settings.target_mc / 1000, ...steps.at(-1), time: "" });
      focus(".step input[type=time]");
    };
    return h(
      "form.schedule",
      { onsubmit },
      h(
        "p.quiet",
        steps.length ? "Each temperature holds until the next step." : "With no steps, the target holds all week.",
      ),
      steps.map((step, place) =>
        stepRow(step, place + 1, limits.range, () => {
          steps.splice(place, 1);
          focus(".add-step");
        }),
      ),
      button("Add a step", add, { class: "add-step", off: steps.length >= limits.rows }),
      this.#elsewhere(settings) &&
        h(
          "label.check",
          h("input", {
            type: "checkbox",
            checked: zone.wanted,
            onchange: ({ target }) => {
              zone.wanted = target.checked;
            },
          }),
          `Set the heater's clock to ${zone.name.replaceAll("_", " ")} time (it is on ${this.#elsewhere(settings)})`,
        ),
      h("div", { role: "alert" }, this.#problem && notice("warn", this.#problem)),
      h("div.buttons", h("button.primary", "Save the schedule"), button("Cancel", close)),
    );
  }
}

function stepRow(step, number, [low, high], remove) {
  const typed = (field) => ({
    value: step[field],
    required: true,
    oninput: ({ target }) => {
      step[field] = target.value;
    },
  });
  return h(
    "fieldset.step",
    { "aria-label": `Step ${number}` },
    h("label", "From", h("input", { type: "time", ...typed("time") })),
    h(
      "label",
      "Heat to, °C",
      h("input", { type: "number", min: low / 1000, max: high / 1000, step: "any", ...typed("celsius") }),
    ),
    button("Remove", remove, { "aria-label": `Remove step ${number}` }),
    h(
      "div.choices.days",
      DAYS.map((day, bit) =>
        h(
          "label",
          h("input", {
            type: "checkbox",
            "aria-label": day,
            checked: Boolean((step.days >> bit) & 1),
            onchange: () => {
              step.days ^= 1 << bit;
            },
          }),
          day.slice(0, 3),
        ),
      ),
    ),
  );
}

function flaw(schedule) {
  for (const [place, [days, minute, mc]] of schedule.entries()) {
    if (!days) return `Step ${place + 1} has no day.`;
    const clash = schedule.slice(0, place).findIndex(([on, at, to]) => on & days && at === minute && to !== mc);
    if (clash >= 0)
      return `Steps ${clash + 1} and ${place + 1} give ${timeOf(minute)} two temperatures on the same day.`;
  }
  return "";
}
