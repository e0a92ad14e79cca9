// One job: how it is going, what can be done with it, and what its instances printed and wrote.

import { call, get, session } from "./api.js";
import { h } from "./dom.js";
import { jobBadge, nameOf, progress, why } from "./jobs.js";
import { LiveOutput } from "./live.js";
import { Action, button, card, facts, notice } from "./parts.js";
import { Results } from "./results.js";
import { counted, duration, when } from "./words.js";

const PRIORITIES = new Map([
  [-100, "background"],
  [-1, "low, the default"],
  [0, "high"],
  [100, "very-high"],
]);

export function jobScreen(id) {
  const action = new Action(),
    live = new LiveOutput(id),
    results = new Results(id);
  const owner = session.me.role !== "read-only";
  async function load() {
    const job = await get(`v1/jobs/${id}`);
    const [page] = owner ? await Promise.all([results.load(job), live.load(job)]) : [];
    return { job, page };
  }
  const view = ({ job, page }) => [
    h("p", h("a", { href: "#/jobs" }, "← All jobs")),
    h("div.heading", h("h1", h("bdi", nameOf(job))), jobBadge(job)),
    h(
      "section.card",
      { "aria-label": "Progress" },
      progress(job),
      why(job),
      details(job),
      owner && [h("div.buttons", buttons(job, action)), action.view()],
    ),
    (job.logs_expired || job.files_expired) &&
      notice(
        "plain",
        `Its ${[job.logs_expired && "output", job.files_expired && "files"].filter(Boolean).join(" and ")} ${job.files_expired ? "have" : "has"} been deleted.`,
      ),
    owner && [live.view(job), results.view(job, page)],
  ];
  return { title: `Job ${id}`, load, view, everyMs: 1500 };
}

const quoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

// A forecast is by the hour, so its first hour has no time of day.
const startsAt = (ms) => (ms < Date.now() + 60_000 ? "expected within the hour" : `expected at about ${when(ms)}`);

function details(job) {
  const needs = [
    counted(job.cores, "core"),
    job.gpus > 0 && counted(job.gpus, "GPU"),
    job.memory_mb && `${job.memory_mb}\u00a0MB`,
    job.architecture,
  ];
  return facts([
    ["Job", `${job.id}, of ${job.account}, at priority ${PRIORITIES.get(job.priority) ?? job.priority}`],
    job.command.length > 0 && ["Command", h("code", job.command.map(quoted).join(" "))],
    job.instances > 1 && ["Array", job.array],
    ["Each instance", needs.filter(Boolean).join(" · ")],
    job.retry_of != null && ["Retry of", h("a", { href: `#/jobs/${job.retry_of}` }, `job ${job.retry_of}`)],
    ["Submitted", when(job.submitted_ms)],
    job.expected_start_ms != null && ["Next start", startsAt(job.expected_start_ms)],
    job.ended_ms && ["Ended", `${when(job.ended_ms)}, after ${duration(job.ended_ms - job.submitted_ms)}`],
  ]);
}

function buttons(job, action) {
  const ask = (label, question, work) =>
    button(label, () => (!question || confirm(question)) && action.run(work), { key: label });
  const cancel = (spare) => async () => {
    await call("POST", `v1/jobs/${job.id}/cancel?spare_running=${spare}`);
    return ["good", spare ? "What was waiting is cancelled." : "It is cancelled."];
  };
  if (!job.ended_ms) {
    const charged = job.account === session.me.account ? " What has run so far is charged." : "";
    return [
      ask("Cancel job", `Cancel job ${job.id}?${charged}`, cancel(false)),
      job.running > 0 &&
        job.waiting > 0 &&
        ask("Cancel only what waits", `Cancel what waits of job ${job.id}, and let the rest finish?`, cancel(true)),
    ];
  }
  return [
    job.failed > 0 &&
      ask(job.instances > 1 ? "Retry the failed instances" : "Retry", null, async () => {
        location.hash = `#/jobs/${(await call("POST", `v1/jobs/${job.id}/retry`, { body: {} })).id}`;
      }),
    !(job.logs_expired && job.files_expired) &&
      ask(
        "Delete output and files",
        `Delete the output, results and inputs of job ${job.id} for good? Its bill stays.`,
        async () => {
          await call("DELETE", `v1/jobs/${job.id}`);
        },
      ),
  ];
}
