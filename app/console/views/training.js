// Queue a training job, and follow it.

import { ask } from "../api.js";
import { el, fill } from "../dom.js";
import { moment } from "../format.js";
import { badge, card, failure, field, form, select } from "../widgets.js";

const BUSY_POLL_MS = 700;
const IDLE_POLL_MS = 5000;
const WORKER_PATIENCE_MS = 20_000;
const TONES = { succeeded: "good", failed: "bad", rejected: "bad" };
const firstSeen = new Map(); // by this browser's clock, which need not agree with the server's

/** `ended` is called whenever a job is seen to end. */
export function training(models, ended) {
  const horizon = models.find(({ model }) => model === "shoppers")?.active?.metrics.horizon_days ?? 30;
  const shown = el("div.stack.place");
  const open = new Set();
  let [timer, newest] = [null, 0];

  async function follow() {
    clearTimeout(timer);
    const turn = ++newest;
    const answer = await ask("training-jobs").catch((error) => error);
    if (turn !== newest) return;
    if (answer instanceof Error) fill(shown, failure(answer));
    else show(answer.jobs);
    timer = setTimeout(() => shown.isConnected && follow(), open.size ? BUSY_POLL_MS : IDLE_POLL_MS);
  }

  function show(jobs) {
    for (const job of jobs) {
      if (!job.finished) open.add(job.id);
      else if (open.delete(job.id)) ended();
    }
    const attended = jobs.some(({ state }) => state === "running");
    const current = jobs.filter((job, at) => at === 0 || !job.finished).reverse();
    const drawn = el(
      "div",
      current.map((job) => described(job, attended)),
    );
    // Left alone while nothing changes, so that selected text and a screen reader's place survive.
    if (drawn.textContent !== shown.textContent) fill(shown, [...drawn.children]);
  }

  async function queue({ only, horizon_days, recipe }) {
    const job = await ask("training-jobs", {
      json: { only: only || null, horizon_days: Number(horizon_days), recipe },
    });
    open.add(job.id);
    await follow();
  }

  follow();
  const controls = form(
    "Train",
    queue,
    field(
      "Models",
      select("only", [
        ["", "All"],
        ["baskets", "Baskets"],
        ["shoppers", "Shoppers"],
      ]),
    ),
    field(
      "Propensity horizon, days",
      el("input", {
        name: "horizon_days",
        type: "number",
        min: 1,
        max: 3650,
        value: horizon,
        required: true,
      }),
    ),
    field(
      "Recipe",
      select("recipe", [
        ["default", "Default"],
        ["paper", "The papers', as written"],
      ]),
    ),
  );
  const lead = "A new version goes live by itself, unless it does clearly worse. Serving goes on meanwhile.";
  return card("Train on the stored orders", el("p.muted", lead), controls, shown);
}

function described(job, attended) {
  const outcome = ({ model, state, version, reason, warning }) =>
    el(
      "p",
      el("strong", model),
      version ? `: version ${version} ` : " ",
      state === "active" ? `went live. ${warning ?? ""}` : `was ${state}. ${reason}`,
    );
  const doubtful = job.state === "succeeded" && job.models.some(({ warning }) => warning);
  return el(
    "div.job",
    el(
      "p.muted",
      `Job ${job.id} · ${moment(job.finished ?? job.created)} `,
      badge(job.state, doubtful ? undefined : TONES[job.state]),
    ),
    job.state === "running" && progress(job.progress ?? { stage: "Starting" }),
    job.state === "queued" && waiting(job, attended),
    job.models.map(outcome),
    job.error && !job.models.length && el("p.notice.error", job.error),
  );
}

function progress({ stage, done, total }) {
  const text = total ? `${stage}: ${Math.round((100 * done) / total)}%` : `${stage}…`;
  return el("label.field", el("span", text), el("progress", total ? { value: done, max: total } : {}));
}

function waiting({ id, error }, attended) {
  if (attended || error) {
    firstSeen.delete(id);
    return progress({ stage: attended ? "Waiting for an earlier job" : "Waiting to try again" });
  }
  if (!firstSeen.has(id)) firstSeen.set(id, Date.now());
  if (Date.now() - firstSeen.get(id) < WORKER_PATIENCE_MS) return progress({ stage: "Waiting for a worker" });
  return el(
    "p.notice.warning",
    { role: "status" },
    [
      "No worker has taken this job. Run ",
      el("code", "pannier worker"),
      " with the server's settings, or start the server with ",
    ],
    [el("code", "pannier serve --jobs"), ". The job keeps its place."],
  );
}
