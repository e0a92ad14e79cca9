// The operator's front page: the fleet by site, with the worst first.

import { get } from "./api.js";
import { chart } from "./chart.js";
import { h } from "./dom.js";
import { Drain } from "./drain.js";
import { healthBadges } from "./health.js";
import { badge, offsetPager, searchBox, tiles } from "./parts.js";
import { current, query } from "./screen.js";
import { count, counted, degrees, duration, setting, watts } from "./words.js";

const MILD = { cold: "warn", silent: "warn", drained: "plain" }; // the rest are alarms
const BOARDS = {
  computing: "computing",
  paused: "jobs paused",
  filler: "filler or idle",
  idle: "idle",
  off: "no board up",
};

export function fleetScreen(site) {
  const search = searchBox("Find a heater, site or alarm", "offset");
  const drain = site && new Drain(`v1/sites/${site}/drain`, "site");
  const view = (fleet) => [
    h("div.heading", h("h1", site ? `Site ${site}` : "Fleet"), healthBadges()),
    site ? h("p", h("a", { href: "#/fleet" }, "← All sites")) : totals(fleet),
    h(
      "div.heading",
      search(),
      h(
        "ul.legend",
        [
          ["line main", "Temperature"],
          ["line target", "Target"],
          ["boards", "Boards, busy or idle"],
          ["resistance", "Resistance"],
        ].map(([kind, name]) => h("li", h("i", { class: kind }), name)),
      ),
    ),
    fleet.sites.map((each) => siteSection(each, fleet)),
    !fleet.sites.length &&
      h("p.empty", fleet.totals.heaters ? "No heater matches." : "No heater has been heard from yet."),
    offsetPager(fleet.page),
    drain && fleet.sites.length > 0 && drain.view(fleet.sites[0].drain_ms, fleet.now_ms),
  ];
  return {
    title: site ? `Site ${site}` : "Fleet",
    tally: ({ totals, linked }) => (!linked ? "(!) " : totals.troubled && `(${totals.troubled}) `),
    load: () => get("status/data", { site, find: query.get("find"), offset: query.get("offset") }),
    view,
  };
}

function totals({ totals, queue, linked }) {
  const known = linked && !current.problem;
  const tile = (name, ...rest) => (known ? [name, ...rest] : [name, "not known", null, "unknown"]);
  return tiles([
    tile(
      "Online",
      `${count(totals.online)} of ${count(totals.heaters)}`,
      totals.drained > 0 && `${count(totals.drained)} drained`,
    ),
    tile("Need attention", count(totals.troubled), "alarmed, silent or cold", totals.troubled ? "bad" : null),
    tile("Computing", watts(totals.computing_w), `and ${watts(totals.jobless_w)} without a job`),
    tile("Resistance", watts(totals.resistance_w)),
    queue && tile("Running", count(queue.running), "instances"),
    queue && ["Waiting", count(queue.waiting), "instances"],
  ]);
}

function siteSection({ name, totals, matches, drain_ms, heaters }, fleet) {
  const known = fleet.linked && !current.problem,
    link = `#/fleet/${name}`,
    find = query.get("find");
  return h(
    "section.site",
    { key: name, "aria-label": `Site ${name}` },
    h(
      "div.heading",
      h("h2", h("a", { href: link }, name)),
      h(
        "p.badges",
        drain_ms != null && badge("plain", "drained"),
        known && totals.troubled > 0 && badge("bad", `${count(totals.troubled)} to look at`),
        h(
          "span.quiet",
          known ? `${count(totals.online)} of ${count(totals.heaters)} online` : counted(totals.heaters, "heater"),
        ),
      ),
    ),
    h(
      "ul.heaters",
      heaters.map((heater) => heaterCard(heater, fleet)),
    ),
    fleet.page.of === "sites" &&
      matches > heaters.length &&
      h(
        "p",
        h("a", { href: find ? `${link}?${new URLSearchParams({ find })}` : link }, `All ${count(matches)} at ${name}`),
      ),
  );
}

export function concernBadges({ concerns, faults, latest, online }, linked) {
  const shown = linked ? concerns : concerns.filter((name) => name !== "silent");
  return h(
    "p.badges",
    !linked && badge("unknown", "not known"),
    [...new Set([...shown, ...faults])].map((name) => badge(Object.hasOwn(MILD, name) ? MILD[name] : "bad", name)),
    latest?.latched && badge("bad", "latched"),
    online && latest.mode !== "heat" && badge("plain", latest.mode),
  );
}

export const power = ({ latest, activity }) =>
  `${BOARDS[activity]}${latest.boards_w ? ` ${watts(latest.boards_w)}` : ""}`;

export const lastHeard = ({ seen_ms }, nowMs) =>
  seen_ms ? `last heard ${duration(nowMs - seen_ms)} ago` : "no report yet";

function heaterCard(heater, { now_ms, linked }) {
  const { latest, online } = heater,
    [worst] = heater.concerns;
  const tone = !worst ? null : (MILD[worst] ?? "bad");
  const place = latest?.kind !== "tank" ? "air" : latest.upper_mc == null ? "bottom" : "top";
  return h(
    "li.card.heater",
    { key: heater.name, class: [tone, !online && "past"].filter(Boolean).join(" ") },
    h("div.heading", h("h3", h("a", { href: `#/heaters/${heater.name}` }, heater.name)), h("span.quiet", latest?.kind)),
    concernBadges(heater, linked),
    latest &&
      h(
        "div.heading",
        h("span", h("b.reading", degrees(latest.upper_mc ?? latest.temp_mc)), " ", h("span.quiet", place)),
        h("span.quiet", `target ${setting(latest.target_mc)}`),
      ),
    h(
      "p.doing",
      !online
        ? lastHeard(heater, now_ms)
        : [
            power(heater),
            latest.resistance_w > 0 && `resistance ${watts(latest.resistance_w)}`,
            latest.usable_l != null && `${latest.usable_l}\u00a0L\u00a0at\u00a040\u00a0°C`,
          ]
            .filter(Boolean)
            .join(" · "),
    ),
    chart(heater, now_ms),
  );
}
