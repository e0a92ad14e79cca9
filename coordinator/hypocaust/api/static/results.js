// The instances of a job that have ended, a page at a time, with their output and files.

import { download, get, save } from "./api.js";
import { h } from "./dom.js";
import { stateBadge } from "./jobs.js";
import { terminal } from "./live.js";
import { Action, button, card, pager } from "./parts.js";
import { refresh } from "./screen.js";
import { bytes, counted, duration, energy, sentence } from "./words.js";

const PAGE_RESULTS = 20;

export class Results {
  #cursors = []; // of each page after the first
  #state = "";
  #index = "";
  #kept = {};
  #saving = new Action();

  constructor(job) {
    this.job = job;
  }

  /** A page may be large, so it is fetched again only once the job has moved on. */
  async load(job) {
    const asked = { cursor: this.#cursors.at(-1), state: this.#state, index: this.#index, limit: PAGE_RESULTS };
    const stamp = JSON.stringify([
      asked,
      job.completed,
      job.failed,
      job.cancelled,
      job.logs_expired,
      job.files_expired,
    ]);
    if (stamp === this.#kept.stamp && !this.#kept.page.items.some((result) => result.output_due))
      return this.#kept.page;
    const page = await get(`v1/jobs/${this.job}/results`, asked).catch((problem) => {
      if (this.#index && [404, 422].includes(problem.status)) return { items: [] };
      throw problem;
    });
    this.#kept = { stamp, page };
    return page;
  }

  view(job, { items, next, more }) {
    if (!(job.completed + job.failed + job.cancelled)) return null;
    const turn = (cursors) => {
      this.#cursors = cursors;
      return refresh();
    };
    return card(
      "Results",
      job.instances > 1 &&
        h(
          "div.buttons",
          h(
            "label",
            "Go to instance",
            h("input", {
              type: "number",
              min: 0,
              value: this.#index,
              oninput: ({ target }) => {
                this.#index = target.value;
                return turn([]);
              },
            }),
          ),
          job.failed > 0 &&
            h(
              "label.check",
              h("input", {
                type: "checkbox",
                checked: Boolean(this.#state),
                onchange: ({ target }) => {
                  this.#state = target.checked ? "failed" : "";
                  return turn([]);
                },
              }),
              "Only those that failed",
            ),
        ),
      this.#saving.view(),
      items.map((result) => this.#result(job, result, items.length === 1)),
      !items.length && h("p.quiet", this.#index || this.#state ? "No result matches." : "No instance had started."),
      pager(
        "Pages of results",
        `Page ${this.#cursors.length + 1}`,
        this.#cursors.length > 0 && (() => turn(this.#cursors.slice(0, -1))),
        more && (() => turn([...this.#cursors, next])),
      ),
    );
  }

  #result(job, result, alone) {
    const { index, files, exit_status } = result;
    const about = [
      exit_status != null && `exit status ${exit_status}`,
      result.attempt != null && `${duration(result.cpu_ms)} of CPU · ${energy(result.energy_j)}`,
      files.length > 0 && counted(files.length, "file"),
      result.heater,
    ];
    const fetch = (label, file, name) =>
      button(label, () => this.#saving.run(() => download(file, name), `Fetching ${name}…`));
    return h(
      "details.result",
      { key: index, open: alone },
      h(
        "summary",
        h("b", `Instance ${index}`),
        " ",
        stateBadge(result.state),
        " ",
        h("span.quiet.about", about.filter(Boolean).join(" · ")),
      ),
      result.reason && h("p", sentence(result.reason)),
      ["stdout", "stderr"].map((stream) => {
        const whole = result.output.find((file) => file.name === stream),
          name = `job-${job.id}-${index}-${stream}.txt`;
        return (
          result[stream] &&
          h(
            "div",
            { key: stream },
            h(
              "div.heading",
              h("h3", whole ? `${stream}, in part` : stream),
              whole
                ? fetch(`Download all of ${stream} (${bytes(whole.size_bytes)})`, whole, name)
                : button(`Download ${stream}`, () => save(new Blob([result[stream]]), name)),
            ),
            terminal(`${stream} of instance ${index}`, result[stream]),
          )
        );
      }),
      !result.stdout &&
        !result.stderr &&
        !job.logs_expired &&
        h("p.quiet", result.output_due ? "Its output is on its way." : "It printed nothing."),
      !job.files_expired &&
        h(
          "ul.files",
          files.map((file) =>
            h(
              "li",
              file.packed
                ? fetch("More files, as a tar archive", file, `job-${job.id}-${index}.tar`)
                : fetch(h("bdi", file.name), file, file.name.split("/").at(-1)),
              h("span.quiet", bytes(file.size_bytes)),
            ),
          ),
        ),
    );
  }
}
