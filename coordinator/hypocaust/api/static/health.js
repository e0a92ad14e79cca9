// Whether the broker, the database and InfluxDB are well. It is asked apart from the screen's own
// data, since a database that hangs takes seconds to say so.

import { get, session } from "./api.js";
import { h } from "./dom.js";
import { badge, notice } from "./parts.js";
import { current } from "./screen.js";
import { sentence } from "./words.js";

const EVERY_MS = 3000;
const PARTS = {
  broker: ["Broker", "No heater can be heard or changed, and no job can start. Heaters go on heating by themselves."],
  database: ["Database", "No job or result can be stored."],
  disk: ["Disk", ""],
  queue: ["Queue", "No job can start."],
  influx: ["InfluxDB", "Grafana's charts and alerts fall behind."],
};

let problems = null,
  timer = 0;

const watching = () => session.me?.service === "coordinator" && session.me.role !== "household";

export async function watchHealth() {
  clearTimeout(timer);
  if (!watching()) return (problems = null);
  if (!document.hidden) problems = await get("status/health").catch(() => null);
  clearTimeout(timer);
  timer = setTimeout(watchHealth, EVERY_MS);
  current.draw();
}

export function healthNotices() {
  if (session.me?.role === "customer") {
    return (
      Object.values(problems ?? {}).some(Boolean) &&
      notice(
        "bad",
        "The service has a fault. Jobs may not start or report until it is mended, and what you see of them may be out of date.",
      )
    );
  }
  return (
    watching() &&
    Object.entries(PARTS).map(
      ([part, [name, effect]]) =>
        problems?.[part] && notice("bad", h("b", `${name}: `), sentence(problems[part]), " ", effect),
    )
  );
}

export function healthBadges() {
  return h(
    "ul.badges",
    { "aria-label": "Services" },
    Object.entries(PARTS).map(([part, [name]]) => {
      const [tone, word] =
        !problems || current.problem
          ? ["unknown", "not known"]
          : !(part in problems)
            ? ["plain", "not used"]
            : problems[part]
              ? ["bad", "failing"]
              : ["good", "well"];
      return h("li", badge(tone, `${name} ${word}`));
    }),
  );
}
