// The list of jobs, ended ones too: a customer's own, or everyone's for an operator.

import { get, session } from "./api.js";
import { h } from "./dom.js";
import { badge, pager, searchBox, shares } from "./parts.js";
import { query } from "./screen.js";
import { count, sentence, when } from "./words.js";

const PAGE_JOBS = 20;
const FILTERS = [
  ["", "All jobs"],
  ["unfinished", "Waiting or running"],
  ["completed", "Completed"],
  ["failed", "Failed"],
  ["cancelled", "Cancelled"],
];
const TONES = {
  waiting: "plain",
  running: "busy",
  paused: "warn",
  completed: "good",
  failed: "bad",
  cancelled: "plain",
};

export const stateBadge = (state) => badge(TONES[state] ?? "plain", state);
export const nameOf = (job) => job.name || job.command.join(" ").slice(0, 200) || `Job ${job.id}`;

export const jobBadge = (job) => stateBadge(job.running && job.paused === job.running ? "paused" : job.state);

export function progress(job) {
  const counts = { ...job, running: job.running - job.paused };
  const kinds = ["completed", "failed", "cancelled", "running", "paused", "waiting"];
  return shares(kinds.map((kind) => [kind, counts[kind], `${count(counts[kind])} ${kind}`]));
}

export function why(job) {
  return (
    job.reason &&
    h("p.why", job.ended_ms || job.paused ? sentence(job.reason) : [h("b", "Why it waits: "), `${job.reason}.`])
  );
}

export function jobsScreen() {
  const search = searchBox("Find a name, command or number", "pages");
  const cursors = () => query.get("pages").split(",").filter(Boolean); // of each page after the first
  function load() {
    const state = query.get("state");
    const filter = state === "unfinished" ? { unfinished: true } : { state };
    return get("v1/jobs", { ...filter, find: query.get("find"), cursor: cursors().at(-1), limit: PAGE_JOBS });
  }
  const turn = (to) => () => query.set({ pages: to.join(",") });
  const view = ({ items, next }) => [
    h("h1", "Jobs"),
    h(
      "div.buttons",
      search(),
      h(
        "label",
        "Show",
        h(
          "select",
          { value: query.get("state"), onchange: ({ target }) => query.set({ state: target.value, pages: "" }) },
          FILTERS.map(([value, label]) => h("option", { value }, label)),
        ),
      ),
    ),
    items.length
      ? h("ul.card.jobs", items.map(row))
      : h(
          "p.empty",
          query.get("find") || query.get("state")
            ? "No job matches."
            : ["No job yet. Start one with ", h("code", "hypocaust submit"), "."],
        ),
    pager(
      "Pages of jobs",
      `Page ${cursors().length + 1}`,
      cursors().length > 0 && turn(cursors().slice(0, -1)),
      next && turn([...cursors(), next]),
    ),
  ];
  return { title: "Jobs", load, view };
}

function row(job) {
  const about = [
    `job ${job.id}`,
    job.account !== session.me.account && job.account,
    job.retry_of != null && `retry of ${job.retry_of}`,
    when(job.submitted_ms),
  ];
  return h(
    "li.job",
    { key: job.id },
    h(
      "div",
      h("a", { href: `#/jobs/${job.id}` }, h("bdi", nameOf(job))),
      h("p.quiet", about.filter(Boolean).join(" · ")),
    ),
    h("div", jobBadge(job)),
    h("div", progress(job), why(job)),
  );
}
