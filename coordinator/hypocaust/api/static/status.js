// Draws /status/data. Whatever the server sends goes into text nodes, never into markup.

const REFRESH_MS = 3000;
const PATIENCE_MS = 15000;
const byId = (id) => document.getElementById(id);
const view = { offset: 0, pageSize: 0, request: 0, timer: 0, token: "" };

function make(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

const count = (number) => number.toLocaleString("en");
const degrees = (mc) => (mc === null ? "–" : `${(mc / 1000).toFixed(1)} °C`);

function watts(w) {
  if (w >= 1e6) return `${(w / 1e6).toFixed(1)}\u00a0MW`;
  return w >= 1000 ? `${(w / 1000).toFixed(1)}\u00a0kW` : `${w}\u00a0W`;
}

function duration(ms) {
  const s = Math.max(0, ms / 1000);
  if (s < 100) return `${Math.round(s)} s`;
  if (s < 6000) return `${Math.round(s / 60)} min`;
  return s < 172800 ? `${Math.round(s / 3600)} h` : `${Math.round(s / 86400)} days`;
}

// Temperature in the upper part, stacked power below. A silence leaves a gap in both.
function chart(samples, silenceMs) {
  const draw = (tag, attributes) => {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    return node;
  };
  const first = samples[0].at_ms;
  const span = Math.max(1, samples.at(-1).at_ms - first);
  const temps = samples.flatMap((s) => [s.temp_mc ?? s.target_mc, s.target_mc]);
  const [low, high] = [Math.min(...temps) - 500, Math.max(...temps) + 500];
  const mostW = Math.max(100, ...samples.map((s) => s.boards_w + s.resistance_w));
  const x = (s) => ((100 * (s.at_ms - first)) / span).toFixed(2);
  const joined = (i) => i > 0 && samples[i].at_ms - samples[i - 1].at_ms <= silenceMs;
  const line = (field) =>
    samples.map((s, i) => {
      if (s[field] === null) return "";
      const y = (62 - (62 * (s[field] - low)) / (high - low)).toFixed(2);
      return joined(i) && samples[i - 1][field] !== null ? `L${x(s)} ${y}` : `M${x(s)} ${y}h0`;
    });
  const area = (power) =>
    samples.map((s, i) => {
      const before = samples[i - 1];
      return joined(i) ? `M${x(before)} 100V${100 - (32 * power(before)) / mostW}H${x(s)}V100Z` : "";
    });
  const paths = {
    resistance: area((s) => s.boards_w + s.resistance_w),
    boards: area((s) => s.boards_w),
    target: line("target_mc"),
    temp: line("temp_mc"),
  };
  const label = `Temperature and power over ${duration(span)}`;
  const svg = draw("svg", {
    viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": label,
  });
  for (const [name, steps] of Object.entries(paths)) {
    svg.append(draw("path", { class: name, d: steps.join("") }));
  }
  const read = samples.map((s) => s.temp_mc).filter((mc) => mc !== null);
  const range = read.length ? `${degrees(Math.min(...read))} to ${degrees(Math.max(...read))}` : "";
  return [svg, make("p", "row quiet", make("span", "", `last ${duration(span)}`), range)];
}

function heaterCard(heater, status) {
  const { latest } = heater;
  const facts = [latest?.kind, heater.site, latest?.mode === "heat" ? "" : latest?.mode];
  const card = make("li", "heater",
    make("div", "row",
      make("h3", "", heater.name),
      make("span", "quiet", facts.filter(Boolean).join(" · "))));
  card.classList.toggle("alarmed", heater.alarms.length > 0);
  card.classList.toggle("silent", !heater.online);
  const problems = new Set([...heater.alarms, ...heater.faults]);
  if (problems.size) {
    card.append(make("ul", "alarms", ...[...problems].map((name) => make("li", "", name))));
  }
  if (latest) {
    card.append(make("div", "row",
      make("span", "reading", degrees(latest.temp_mc)),
      make("span", "quiet", `target ${degrees(latest.target_mc)}`)));
  }
  const silence = duration(status.now_ms - heater.seen_ms);
  let doing = `${latest ? "last heard" : "not heard since"} ${silence} ago`;
  if (heater.online) {
    doing = `computing ${watts(latest.boards_w)}`;
    if (latest.resistance_w) doing += `, resistance ${watts(latest.resistance_w)}`;
    if (latest.usable_l !== null) doing += `, ${latest.usable_l}\u00a0L\u00a0hot`;
  }
  card.append(make("p", "doing", doing));
  if (heater.history.length) card.append(...chart(heater.history, heater.silence_ms));
  return card;
}

function jobRow(job, nowMs) {
  const bar = make("progress", "");
  Object.assign(bar, { max: job.instances, value: job.ended, ariaLabel: "Instances ended" });
  const counts = `${count(job.ended)} of ${count(job.instances)} ended, ${count(job.running)} running`;
  const about = [`job ${job.id}`, job.account, `${duration(nowMs - job.submitted_ms)} old`];
  return make("li", "job",
    make("div", "", make("bdi", "", job.name), make("p", "quiet", about.join(" · "))),
    bar,
    make("div", "", counts, make("p", "quiet", job.reason)));
}

function show(status) {
  const { totals, queue, heaters } = status;
  const tiles = [
    ["Online", `${count(totals.online)} of ${count(totals.heaters)}`],
    ["With alarms", count(totals.alarmed), totals.alarmed > 0],
    ["Computing", watts(totals.boards_w)],
    ["Resistance", watts(totals.resistance_w)],
    ...(queue ? [["Running", count(queue.running)], ["Waiting", count(queue.waiting)]] : []),
  ];
  byId("totals").replaceChildren(...tiles.map(([name, value, bad]) =>
    make("div", bad ? "bad" : "", make("dt", "", name), make("dd", "", value))));
  document.title = totals.alarmed ? `(${totals.alarmed}) Hypocaust` : "Hypocaust";

  view.offset = status.offset;
  view.pageSize = status.page_size;
  const last = status.offset + heaters.length;
  byId("heaters").replaceChildren(...heaters.map((heater) => heaterCard(heater, status)));
  const nothing = totals.heaters ? "No heater matches." : "No heater has been heard from yet.";
  byId("range").textContent =
    heaters.length ? `${count(status.offset + 1)} to ${count(last)} of ${count(status.matches)}` : nothing;
  byId("previous").disabled = status.offset === 0;
  byId("next").disabled = last >= status.matches;
  const onePage = status.matches <= status.page_size;
  byId("previous").hidden = byId("next").hidden = onePage;
  byId("range").hidden = onePage && heaters.length > 0;

  byId("queue-section").hidden = !queue;
  byId("jobs").replaceChildren(...(queue?.jobs ?? []).map((job) => jobRow(job, status.now_ms)));
  const more = queue ? queue.open_jobs - queue.jobs.length : 0;
  byId("more-jobs").textContent = !queue?.open_jobs ? "No job is waiting or running."
    : more ? `${count(more)} newer jobs are not shown; hypocaust jobs lists them all.` : "";
  byId("updated").textContent = `Updated ${new Date().toLocaleTimeString()}`;
}

function notify(text) {
  byId("notice").textContent = text;
  byId("notice").hidden = !text;
}

// The page still works where a browser forbids storage; it only asks again after a reload.
function keepToken(token) {
  try {
    token ??= sessionStorage.getItem("token");
    sessionStorage.setItem("token", token ?? "");
  } catch {}
  view.token = token ?? "";
}

function askForToken(why) {
  keepToken("");
  notify(why);
  for (const id of ["totals", "heaters", "jobs", "updated"]) byId(id).replaceChildren();
  document.querySelector("main").hidden = true;
  byId("login").hidden = false;
}

async function refresh() {
  clearTimeout(view.timer);
  const request = ++view.request;
  if (!/^[!-~]+$/.test(view.token)) return askForToken(view.token && "That is not a token.");
  const main = document.querySelector("main");
  const query = new URLSearchParams({ find: byId("find").value.trim(), offset: view.offset });
  try {
    const answer = await fetch(`status/data?${query}`, {
      headers: { Authorization: `Bearer ${view.token}` },
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    const body = await answer.json();
    if (request !== view.request) return;
    if (answer.status === 401 || answer.status === 403) return askForToken(`Refused: ${body.detail}.`);
    if (answer.status === 404) return notify("A site has no status page: open the coordinator's.");
    if (!answer.ok) throw new Error(body.detail);
    show(body);
    notify(body.notices.join(" "));
    main.hidden = false;
    main.classList.remove("stale");
    byId("login").hidden = true;
  } catch (error) {
    if (request !== view.request) return;
    notify(`The coordinator does not answer (${error.message}). Trying again.`);
    main.classList.add("stale");
  }
  if (!document.hidden) view.timer = setTimeout(refresh, REFRESH_MS);
}

function turnTo(offset) {
  view.offset = Math.max(0, offset);
  refresh();
}

// A link carries its token after the #, which no browser sends to a server.
function start() {
  keepToken(new URLSearchParams(location.hash.slice(1)).get("token"));
  history.replaceState(null, "", location.pathname);
  refresh();
}

byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  keepToken(byId("token").value.trim());
  byId("token").value = "";
  refresh();
});
byId("find").addEventListener("input", () => turnTo(0));
byId("previous").addEventListener("click", () => turnTo(view.offset - view.pageSize));
byId("next").addEventListener("click", () => turnTo(view.offset + view.pageSize));
document.addEventListener("visibilitychange", () => document.hidden || (view.token && refresh()));
window.addEventListener("hashchange", start);
start();
