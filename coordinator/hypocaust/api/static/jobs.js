// The list of jobs, ended ones too: a customer's own, or everyone's for an operator.

import { get, session } from "./api.js";
import { h } from "./dom.js";
import { badge, pager, searchBox, shares } from "./parts.js";
import { query } from "./screen.js";
import { count, sentence, when } from "./words.js";

const PAGE_JOBS = 20;
const FILTERS = [["", "All jobs"], ["unfinished", "Waiting or running"], ["completed", "Completed"], ["failed", "Failed"], ["cancelled", "Cancelled"]];
const TONES = { waiting: "plain", running: "busy", completed: "good", failed: "bad", cancelled: "plain" };

export const stateBadge = (state) => badge(TONES[state] ?? "plain", state);
export const nameOf = (job) => job.name || job.command.join(" ").slice(0, 200) || `Job ${job.id}`;

export function progress(job) {
  const kinds = ["completed", "failed", "cancelled", "running", "waiting"];
  return shares(kinds.map((kind) => [kind, job[kind], `${count(job[kind])} ${kind}`]));
}

export function why(job) {
  return job.reason && h("p.why", job.ended_ms ? sentence(job.reason) : `Waiting: ${job.reason}.`);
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
    h("div.buttons", search(), h("label", "Show",
      h("select", { value: query.get("state"), onchange: ({ target }) => query.set({ state: target.value, pages: "" }) },
        FILTERS.map(([value, label]) => h("option", { value }, label))))),
    items.length ? h("ul.card.jobs", items.map(row))
      : h("p.empty", query.get("find") || query.get("state") ? "No job matches." : ["No job yet. Start one with ", h("code", "hypocaust submit"), "."]),
    pager("Pages of jobs", `Page ${cursors().length + 1}`, cursors().length > 0 && turn(cursors().slice(0, -1)), next && turn([...cursors(), next])),
  ];
  return { title: "Jobs", load, view };
}

function row(job) {
  const about = [`job ${job.id}`, job.account !== session.me.account && job.account, when(job.submitted_ms)];
  return h("li.job", { key: job.id },
    h("div", h("a", { href: `#/jobs/${job.id}` }, h("bdi", nameOf(job))), h("p.quiet", about.filter(Boolean).join(" · "))),
    h("div", stateBadge(job.state)),
    h("div", progress(job), why(job)));
}
