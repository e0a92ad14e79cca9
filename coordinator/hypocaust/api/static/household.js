// A household's page: is there heat, what to do about a fault, the controls, and the month.

import { get, session } from "./api.js";
import { chart } from "./chart.js";
import { h } from "./dom.js";
import { advice } from "./faults.js";
import { Month } from "./month.js";
import { card, notice, shares, sign, tiles } from "./parts.js";
import { current } from "./screen.js";
import { Controls } from "./settings.js";
import { counted, degrees, energy, money, setting, watts, when } from "./words.js";

const VERDICTS = {
  hot: ["good", "There is hot water"],
  little: ["warn", "Hot water is running low"],
  none: ["bad", "There is no hot water"],
  warm: ["good", "The room is warm"],
  low: ["plain", "The room is cool, as you have set it"],
  cool: ["warn", "The room is a little cool"],
  cold: ["bad", "The room is cold"],
};
const MODES = { away: "Set to away.", off: "Turned off, except against frost.", boost: "Boost is on." };
const BOARDS = {
  computing: (w) => `Computing gives ${w} of heat.`,
  paused: (w) => `Computing is paused (${w}).`,
  filler: (w) => `No customer's job is running: the computers give ${w}, from spare work or on standby.`,
  idle: () => "The computers are on standby.",
  off: () => "The computers are not running.",
};

export function householdScreen(chosen) {
  const month = new Month();
  let controls = null;
  async function load() {
    const { heaters } = await get(`v1/accounts/${session.me.account}`);
    const name = heaters.includes(chosen) ? chosen : heaters[0];
    const [heater, refund] = await Promise.all([
      name &&
        get(`status/heaters/${name}`).catch((problem) => (problem.status === 404 ? null : Promise.reject(problem))),
      get("v1/statements/refund", month.days()).catch(() => null),
    ]);
    if (controls?.name !== name) controls = new Controls(name);
    return { heaters, name, heater, refund };
  }
  const view = ({ heaters, name, heater, refund }) => [
    heaters.length > 1 &&
      h(
        "nav.tabs.heaters",
        { "aria-label": "Your heaters" },
        heaters.map((each) => h("a", { href: `#/home/${each}`, "aria-current": each === name ? "page" : null }, each)),
      ),
    h(
      "div.columns",
      h(
        "div",
        heater ? present(heater) : absent(name),
        heater && controls.everyday(heater),
        monthCard(month, refund, heaters.length, heater?.latest?.pc),
      ),
      h("div", heater?.latest && lastDay(heater), heater && controls.lasting(heater)),
    ),
  ];
  return { title: "Your home", load, view };
}

function absent(name) {
  return h(
    "section.card.verdict.unknown",
    h("h1", name ? "Your heater has not been in touch yet" : "No heater is yours yet"),
    h("p", name && `Nothing has been heard from ${name}. `, "If that is a surprise, tell whoever gave you this link."),
  );
}

function present(heater) {
  const { latest } = heater;
  const live = heater.online && !current.problem;
  const todo = advice(heater);
  const [tone, headline] = !live
    ? ["unknown", heater.linked && !current.problem ? "Your heater is not in touch" : "Your heater cannot be reached"]
    : todo.some(({ tone }) => tone === "bad")
      ? ["bad", "Your heater needs attention"]
      : (VERDICTS[heater.comfort] ?? [
          "unknown",
          latest.kind === "tank" ? "The hot water cannot be measured" : "The temperature is not known",
        ]);
  return [
    h(
      "section.card.verdict",
      { class: tone },
      h("p.quiet", heater.name),
      h("h1", sign(tone), headline),
      live ? [latest.kind === "tank" ? water(heater) : air(latest), doing(heater)] : silence(heater),
    ),
    todo.map(({ name, tone, what, todo }) => notice(tone, h("b", `${what}. `), todo, " ", h("small", `(${name})`))),
    heater.drain && notice("plain", `This heater takes no customers' jobs for now, and uses ${latest?.pc ? "your program" : "its back-up heat"} instead.`),
  ];
}

function water({ latest, comfort, limits }) {
  const { usable_l: litres, upper_mc: top } = latest;
  const showers = Math.floor(litres / limits.shower_l);
  const known = litres != null && comfort !== "none" && comfort !== "unknown";
  return [
    known && h("p.lead", showers ? `Enough for about ${counted(showers, "shower")}.` : "Not enough for a full shower."),
    h(
      "p",
      top != null
        ? `The water at the top of the tank is ${degrees(top, 0)}.`
        : latest.temp_mc != null &&
            `The bottom of the tank is ${degrees(latest.temp_mc, 0)}, and the top may be hotter.`,
      known && ` Mixed with cold, it makes about ${litres}\u00a0litres at 40\u00a0°C.`,
    ),
  ];
}

function air(latest) {
  const aim = latest.mode === "off" ? "" : `Aiming for ${setting(latest.target_mc)}`;
  return [
    latest.temp_mc != null && h("p.heading", h("b.reading", degrees(latest.temp_mc)), h("span", aim)),
    latest.flat_out && h("p", "It is giving all the heat that it can, and that is not enough for this room now."),
  ];
}

function doing({ latest, activity, revision, settings }) {
  const mode = latest.revision < revision ? null : MODES[latest.mode]; // It may predate a change.
  const boards =
    latest.pc && activity !== "computing"
      ? `The computer gives about ${watts(latest.boards_w)}.${settings?.filler === false ? " Your program is switched off, under Preferences." : ""}`
      : BOARDS[activity](watts(latest.boards_w));
  return h(
    "p.quiet",
    [mode, boards, latest.resistance_w > 0 && `The electric element is on (${watts(latest.resistance_w)}).`]
      .filter(Boolean)
      .join(" "),
  );
}

function silence({ latest, seen_ms, linked }) {
  const reading = latest && (latest.upper_mc ?? latest.temp_mc);
  return [
    h(
      "p",
      latest?.pc
        ? "Check that the computer is awake and online, and that “hypocaust heat” is running on it."
        : linked && !current.problem
          ? "If this lasts more than a few minutes, check that it has power and that your Wi-Fi works. With power, it goes on heating by itself."
          : "A connection is down, so this page cannot tell how it is. A heater goes on heating without one.",
    ),
    latest && h("p.quiet", `Last heard: ${when(seen_ms)}`, reading != null && `, at ${degrees(reading)}`, "."),
  ];
}

function lastDay(heater) {
  const { kind, upper_mc, pc } = heater.latest;
  const water = upper_mc == null ? "Bottom of the tank" : "Top of the tank";
  const sources = pc ? { boards: "Computer" } : { boards: "Computers", resistance: "Electric element" };
  return card("The last day", chart(heater, heater.now_ms, { main: kind === "room" ? "Room" : water, ...sources }));
}

function monthCard(month, refund, heaters, pc) {
  if (!refund) return card("Heat and refund", month.view(), notice("warn", "The figures cannot be read just now."));
  const { jobs_j, wasted_j, filler_j, idle_j, resistance_j, payable_j, amount } = refund.total;
  const computing = jobs_j + wasted_j + filler_j,
    heat = computing + idle_j + resistance_j;
  return card(
    amount == null ? "Heat" : "Heat and refund",
    month.view(),
    tiles([
      ["Heat", energy(heat), heaters > 1 && `from ${heaters} heaters`],
      ["Computing", heat ? `${Math.round((100 * computing) / heat)}\u00a0%` : "–", "of the heat"],
      amount != null && ["Refund", money(amount), `for ${energy(payable_j)}`],
    ]),
    heat > 0 &&
      shares([
        ["boards", computing, `Computing ${energy(computing)}`],
        ["idle", idle_j, `On standby ${energy(idle_j)}`],
        ["resistance", resistance_j, `Electric element ${energy(resistance_j)}`],
      ]),
    amount == null && !pc && h("p.quiet", "No refund rate is set."),
    amount != null &&
      h(
        "p.quiet",
        "The refund covers all that the computers use",
        refund.rate != null && `, at ${refund.rate} for each kWh`,
        ", but not the element.",
      ),
    h("p.quiet", "These figures are some minutes behind, and a job counts once it has ended."),
  );
}
