// One heater, for an operator: its readings, history, boards, settings, drain and household.

import { get, session } from "./api.js";
import { chart } from "./chart.js";
import { h } from "./dom.js";
import { Drain } from "./drain.js";
import { advice } from "./faults.js";
import { concernBadges, lastHeard, power } from "./fleet.js";
import { Handover } from "./handover.js";
import { card, facts, notice } from "./parts.js";
import { Controls } from "./settings.js";
import { bytes, counted, degrees, duration, setting, watts } from "./words.js";

const LINES = {
  read: "it reads its heat-enable line",
  unreadable: "it cannot read its heat-enable line",
  none: "it has no heat-enable line",
};

export function heaterScreen(name) {
  const controls = new Controls(name),
    drain = new Drain(`v1/heaters/${name}/drain`, "heater");
  const handover = session.me.role === "operator" && new Handover(name);
  async function load() {
    const heater = await get(`status/heaters/${name}`);
    return { heater, links: handover && (await handover.load(heater.households)) };
  }
  const view = ({ heater, links }) => [
    h("p", h("a", { href: `#/fleet/${heater.site}` }, `← Site ${heater.site}`)),
    h("div.heading", h("h1", name), concernBadges(heater, heater.linked)),
    advice(heater).map(({ name, tone, what, todo }) =>
      notice(tone, h("b", `${name}: ${what}. `), `The household is told: “${todo}”`),
    ),
    h(
      "div.columns",
      h(
        "div",
        readings(heater),
        heater.latest && [history(heater), boards(heater)],
        heater.drain?.site
          ? card("Drain", h("p", "Its whole ", h("a", { href: `#/fleet/${heater.site}` }, "site"), " is drained."))
          : drain.view(heater.drain?.deadline_ms, heater.now_ms),
        handover && handover.view(links),
      ),
      h("div", controls.everyday(heater), controls.lasting(heater), controls.technical(heater)),
    ),
  ];
  return { title: name || "Heater", load, view };
}

function readings(heater) {
  const { latest } = heater;
  if (!latest) return card("Readings", h("p", "It has sent no report yet."));
  const tank = latest.kind === "tank";
  return card(
    heater.online ? "Readings" : "Last readings",
    facts([
      ["Report", lastHeard(heater, heater.now_ms)],
      tank && ["Top of the tank", degrees(latest.upper_mc)],
      [tank ? "Bottom of the tank" : "Air", degrees(latest.temp_mc)],
      latest.sink_mc != null && ["Heat sink", degrees(latest.sink_mc)],
      ["Target", setting(latest.target_mc)],
      latest.usable_l != null && ["Hot water", `${latest.usable_l}\u00a0L, mixed to 40\u00a0°C`],
      latest.hygiene_age_s != null && ["Disinfected or installed", `${duration(latest.hygiene_age_s * 1000)} ago`],
      ["Heat wanted", watts(latest.wanted_w)],
      ["Boards", power(heater)],
      [
        "Resistance",
        latest.resistance_w
          ? `${watts(latest.resistance_w)}, ${latest.resistance_metered ? "metered" : "by its rating"}`
          : "off",
      ],
      latest.cap_w != null && ["Share of the site's cap", watts(latest.cap_w)],
      latest.free_bytes != null && ["Free heap", bytes(latest.free_bytes)],
      [
        "Controller",
        [latest.version, latest.control, `up ${duration(latest.uptime_s * 1000)}`].filter(Boolean).join(" · "),
      ],
    ]),
  );
}

function history(heater) {
  const { kind, upper_mc } = heater.latest;
  const main = kind === "room" ? "Air" : upper_mc == null ? "Bottom" : "Top";
  return card(
    "The last day",
    chart(heater, heater.now_ms, { main, bottom: "Bottom", boards: "Boards", resistance: "Resistance" }),
  );
}

function hardware(has) {
  const parts = [
    counted(has.cores, "core"),
    has.gpus && counted(has.gpus, "GPU"),
    has.memory_mb && bytes(has.memory_mb * 2 ** 20),
    has.architecture,
  ];
  return parts.filter(Boolean).join(" · ");
}

function boardState({ holding, up, asleep }, board) {
  const among = (mask) => Math.floor(mask / 2 ** board) % 2;
  if (among(holding)) return "has work";
  if (among(up)) return "up, with no job";
  return among(asleep) ? "asleep" : "off, or not heard";
}

function instruments({ slowed_by, metered_by, line }) {
  const metered = metered_by === "model" ? "energy is estimated" : `metered by ${metered_by}`;
  return h("p.quiet", `Slowed by ${slowed_by}; ${metered}; ${LINES[line]}.`);
}

function boards({ latest, online, jobs, capacities, equipment }) {
  const rows = Array.from({ length: latest.boards }, (_, board) => [
    `Board ${board}`,
    [
      online ? boardState(latest, board) : "not known",
      capacities[board] && h("p.quiet", hardware(capacities[board])),
      equipment[board] && instruments(equipment[board]),
    ],
  ]);
  return card(
    "Boards",
    facts(rows),
    online && h("p.quiet", `They may run at ${Math.round(latest.speed_pm / 10)}\u00a0% of full speed.`),
    Object.keys(jobs).length > 0 &&
      h(
        "ul.badges",
        Object.entries(jobs).map(([id, instances]) =>
          h("li", h("a", { href: `#/jobs/${id}` }, `Job ${id}`), ` (${counted(instances, "instance")})`),
        ),
      ),
  );
}
