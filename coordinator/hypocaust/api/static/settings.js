// A heater's controls. Each shows what the heater last confirmed, and how the last change went.

import { call, session } from "./api.js";
import { h } from "./dom.js";
import { Action, button, card, facts } from "./parts.js";
import { ScheduleEditor, timeOf } from "./schedule.js";
import { current } from "./screen.js";
import { clock, duration, sentence, setting } from "./words.js";

const BOOST_S = 3600;
const PAUSE_MS = 700; // after the last press of + or -, so that five presses are one change
const AWAY_MC = [7000, 60_000];
const MODES = [
  ["heat", "On"],
  ["away", "Away"],
  ["off", "Off"],
];
const MODE_HELP = {
  heat: () => "It heats to your target.",
  away: (tank) =>
    tank ? "It keeps only the away temperature, and still disinfects the tank." : "It keeps only the away temperature.",
  off: () => "It heats only against frost.",
};
const COMFORT = [
  [1, "1: least in reserve"],
  [2, "2: a little less"],
  [3, "3: usual"],
  [4, "4: more in reserve"],
  [5, "5: always full"],
];
const SPARE_WORK = {
  name: "Spare work (filler)",
  label: "Allow spare work",
  help: "When you want heat and no customer has a job, the computers may run work that your operator has chosen. It may use your internet connection.",
};
// A PC's filler is its owner's own program.
const OWN_PROGRAM = {
  name: "Your program",
  label: "Run it for heat",
  help: "Without it, only jobs heat the room.",
};
// For operators: [setting, the kind of heater, its name, and for a number the size of its unit].
const TECHNICAL = [
  ["hygiene", "tank", "Disinfection"],
  ["hygiene_mc", "tank", "Disinfect at, °C", 1000],
  ["hygiene_hold_s", "tank", "Hold that for, minutes", 60],
  ["hygiene_every_s", "tank", "Disinfect every, days", 86_400],
  ["window_detection", "room", "Stop for an open window"],
  ["remote_probe", "room", "Follow a thermometer elsewhere in the room"],
];

// A controller counts in thousandths of a degree, and names settings as the API does.
const plainly = (reason) =>
  sentence(
    reason
      .replace(
        /^(\w+_mc|a value in schedule) must be a whole number from (\d{4,}) to (\d+)$/,
        (_, __, low, high) => `the temperature must be from ${setting(low)} to ${setting(high)}`,
      )
      .replace(
        /^\w+_s must be a whole number from (\d+) to (\d+)$/,
        (_, low, high) => `it must be from ${duration(low * 1000)} to ${duration(high * 1000)}`,
      ),
  );

export class Controls {
  #actions = {};
  #drafts = {}; // what the user has chosen, until the heater has answered
  #typed = {};
  #timer = 0;
  #schedule = new ScheduleEditor();

  constructor(name) {
    this.name = name;
  }

  #action(control) {
    return (this.#actions[control] ??= new Action());
  }

  /** Resolves to whether the heater applied them. A choice made meanwhile is sent afterwards. */
  async #send(control, changes) {
    const action = this.#action(control);
    this.#drafts[control] = changes;
    if (action.busy) return false;
    let applied = false;
    await action.run(async () => {
      const { outcome, reason } = await call("PATCH", `v1/heaters/${this.name}/settings`, { body: changes });
      applied = outcome === "applied";
      if (applied) return ["good", `Applied by the heater at ${clock(Date.now())}.`];
      if (outcome === "refused") return ["bad", `Not applied. ${plainly(reason)}`];
      return ["bad", "Not confirmed: the heater did not answer. What it last told us is shown. Try again later."];
    }, "Asking the heater…");
    if (this.#drafts[control] !== changes) return this.#send(control, this.#drafts[control]);
    delete this.#drafts[control];
    return applied;
  }

  #shown(heater) {
    return Object.assign({}, heater.settings, ...Object.values(this.#drafts));
  }

  #group(control, legend, help, ...content) {
    return h(
      "fieldset.control",
      { key: control, disabled: session.me.role === "read-only" },
      h("legend", legend),
      content,
      help && h("p.quiet", help),
      this.#action(control).view(),
    );
  }

  everyday(heater) {
    if (!heater.settings || !heater.latest)
      return card("Controls", h("p", "They appear once the heater has been in touch."));
    const settings = this.#shown(heater),
      tank = heater.latest.kind === "tank";
    return card(
      "Controls",
      this.#group(
        "mode",
        "Heating",
        MODE_HELP[settings.mode]?.(tank),
        h(
          "div.choices",
          MODES.map(([mode, label]) =>
            h(
              "label",
              h("input", {
                type: "radio",
                name: "mode",
                checked: settings.mode === mode,
                onchange: () => this.#send("mode", { mode }),
              }),
              label,
            ),
          ),
        ),
      ),
      settings.mode !== "off" && [this.#target(heater, settings, tank), this.#boost(heater, tank)],
    );
  }

  lasting(heater) {
    if (!heater.settings || !heater.latest) return null;
    const settings = this.#shown(heater),
      { kind } = heater.latest;
    const limits = { range: heater.limits.target_mc[kind], rows: heater.limits.schedule, tank: kind === "tank" };
    const filler = heater.latest.pc ? OWN_PROGRAM : SPARE_WORK;
    return card(
      "Preferences",
      this.#group(
        "schedule",
        "Weekly schedule",
        null,
        this.#schedule.view(heater.settings, limits, (changes) => this.#send("schedule", changes)),
      ),
      kind === "tank" &&
        this.#group(
          "comfort",
          "Comfort",
          "How much hot water the element keeps ready. Less leaves more room for heat from computing.",
          h(
            "select",
            {
              "aria-label": "Comfort",
              value: settings.comfort,
              onchange: ({ target }) => this.#send("comfort", { comfort: +target.value }),
            },
            COMFORT.map(([value, label]) => h("option", { value }, label)),
          ),
        ),
      this.#group(
        "filler",
        filler.name,
        filler.help,
        h(
          "label.check",
          h("input", {
            type: "checkbox",
            checked: settings.filler,
            onchange: ({ target }) => this.#send("filler", { filler: target.checked }),
          }),
          filler.label,
        ),
      ),
    );
  }

  technical(heater) {
    if (!heater.settings || !heater.latest) return null;
    const settings = this.#shown(heater);
    const control = ([name, , label, unit]) =>
      this.#group(
        name,
        label,
        null,
        unit
          ? h("input", {
              type: "number",
              step: "any",
              "aria-label": label,
              value: this.#typed[name] ?? settings[name] / unit,
              oninput: ({ target }) => {
                this.#typed[name] = target.value;
              },
              onchange: ({ target }) => {
                delete this.#typed[name];
                return target.value && this.#send(name, { [name]: Math.round(target.value * unit) });
              },
            })
          : h(
              "label.check",
              h("input", {
                type: "checkbox",
                "aria-label": `${label}: on`,
                checked: settings[name],
                onchange: ({ target }) => this.#send(name, { [name]: target.checked }),
              }),
              "On",
            ),
      );
    return card(
      "Other settings",
      TECHNICAL.filter(([name, kind]) => kind === heater.latest.kind && name in settings).map(control),
      facts([
        ["Time zone", settings.time_zone],
        ["Cheap hours", settings.cheap_hours?.map((period) => period.map(timeOf).join(" to ")).join(", ") || "none"],
      ]),
      h("p.quiet", "Change those two with ", h("code", "hypocaust set"), "."),
    );
  }

  #target(heater, settings, tank) {
    const { latest } = heater,
      away = settings.mode === "away";
    const name = away ? "away_mc" : "target_mc",
      step = tank ? 1000 : 500;
    const [least, most] = heater.limits.target_mc[latest.kind];
    const [low, high] = away ? [AWAY_MC[0], Math.min(AWAY_MC[1], most)] : [least, most];
    const scheduled = !away && settings.schedule.length > 0;
    const mc =
      this.#drafts[name]?.[name] ??
      (scheduled && latest.mode === "heat" && latest.revision >= heater.revision ? latest.target_mc : settings[name]);
    const nudge = (by) => () => {
      const changes = (this.#drafts[name] = {
        [name]: Math.min(high, Math.max(low, Math.round(mc / step + by) * step)),
      });
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => {
        if (this.#drafts[name] === changes) this.#send(name, changes).then(current.draw);
        current.draw();
      }, PAUSE_MS);
    };
    return this.#group(
      name,
      away ? "Temperature while away" : "Target",
      scheduled && "A change holds until the schedule's next step.",
      h(
        "div.stepper",
        button("−", nudge(-1), { "aria-label": "Cooler", off: mc <= low }),
        h("output", setting(mc)),
        button("+", nudge(1), { "aria-label": "Warmer", off: mc >= high }),
      ),
    );
  }

  #boost(heater, tank) {
    const untilMs = heater.settings.boost_until_s * 1000,
      timed = untilMs > heater.now_ms;
    // Its own button can boost without a clock, and only its report tells of that.
    const on = timed || (heater.latest.mode === "boost" && heater.latest.revision >= heater.revision && !untilMs);
    const until = on ? 0 : Math.round(heater.now_ms / 1000) + BOOST_S;
    return this.#group(
      "boost",
      "Boost",
      on
        ? `Boost is on${timed ? ` until ${clock(untilMs)}` : ""}.`
        : tank
          ? "Heats the whole tank now, with the element if need be."
          : "Makes the room at least 2 °C warmer.",
      button(on ? "Stop the boost" : "Boost for an hour", () => this.#send("boost", { boost_until_s: until }), {
        class: on ? null : "primary",
      }),
    );
  }
}
