// What a job's running instances are printing. Pieces may repeat or go missing; results have it all.

import { get } from "./api.js";
import { h } from "./dom.js";
import { card } from "./parts.js";

const KEPT_CHARACTERS = 20_000;
const KEPT_STREAMS = 200;
const SHOWN_STREAMS = 4;
const NO_RESULTS = "9".repeat(18); // a cursor that is past every result

/** It opens at its end, and follows it unless the reader has scrolled up. */
export const terminal = (label, text) =>
  h("div.terminal", { role: "group", tabindex: 0, "aria-label": label }, h("pre", text));

export class LiveOutput {
  #streams = new Map(); // the one that printed last comes last
  #place = 0;
  #ended = null;

  constructor(job) {
    this.job = job;
  }

  async load(job) {
    if (job.ended_ms) return this.#streams.clear();
    const { live, next } = await get(`v1/jobs/${this.job}/results`, {
      live: true,
      cursor: `${NO_RESULTS}-${this.#place}`,
    });
    this.#place = next.split("-")[1];
    for (const piece of live) this.#take(piece);
    const ended = job.completed + job.failed + job.cancelled;
    if (ended && (ended !== this.#ended || live.length)) await this.#dropEnded();
    this.#ended = ended;
  }

  #take({ index, attempt, stream, offset, text }) {
    const key = `${index} ${stream}`,
      known = this.#streams.get(key),
      characters = [...text];
    if (known?.attempt > attempt) return;
    const kept = known?.attempt === attempt ? known : { index, attempt, stream, end: 0, text: "" };
    const fresh = (offset > kept.end ? "[…]\n" : "") + characters.slice(Math.max(0, kept.end - offset)).join("");
    kept.end = Math.max(kept.end, offset + characters.length);
    kept.text += fresh;
    if (kept.text.length > 2 * KEPT_CHARACTERS) kept.text = `[…]\n${kept.text.slice(-KEPT_CHARACTERS)}`;
    this.#streams.delete(key);
    this.#streams.set(key, kept);
    if (this.#streams.size > KEPT_STREAMS) this.#streams.delete(this.#streams.keys().next().value);
  }

  #shown() {
    return [...this.#streams].slice(-SHOWN_STREAMS);
  }

  #dropEnded() {
    return Promise.all(
      this.#shown().map(async ([key, { index }]) => {
        if ((await get(`v1/jobs/${this.job}/results`, { index })).items.length) this.#streams.delete(key);
      }),
    );
  }

  view(job) {
    const shown = this.#shown().sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
    return (
      job.running > 0 &&
      card(
        "Live output",
        shown.map(([key, { index, stream, text }]) =>
          h(
            "div",
            { key },
            h("h3", `Instance ${index}, ${stream}`),
            terminal(`Live ${stream} of instance ${index}`, text),
          ),
        ),
        !shown.length && h("p.quiet", "Nothing has been printed yet."),
        this.#streams.size > SHOWN_STREAMS && h("p.quiet", `These are the ${SHOWN_STREAMS} that printed last.`),
      )
    );
  }
}
