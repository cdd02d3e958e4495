// Each model's versions against their baselines; activating and rolling back.

import { ask, path } from "../api.js";
import { chart } from "../charts.js";
import { el } from "../dom.js";
import { moment } from "../format.js";
import { action, badge, empty, heading, link, region, sentences, table, toast } from "../widgets.js";
import { training } from "./training.js";

const RANKING = {
  measure: "NDCG@10",
  figure: (of) => of?.ndcg,
  own: "anonymous",
  baseline: "popularity",
  methods: {
    shopper_known: ["Shopper known", "third"],
    anonymous: ["Cart alone", "first"],
    pair_rules: ["Pair rules", "muted"],
    popularity: ["Best-sellers", "muted"],
  },
};
const PROPENSITY = {
  measure: "AUC",
  figure: (of) => of && { value: of.auc, low: of.auc_interval[0], high: of.auc_interval[1] },
  own: "network",
  baseline: "logistic_regression",
  methods: {
    network: ["Pannier", "first"],
    logistic_regression: ["Logistic regression", "muted"],
    base_rate: ["Guessing", "muted"],
  },
};
const PURPOSES = {
  baskets: "Recommendations and synthetic baskets",
  shoppers: "Propensity from stored history",
  table: "Propensity from a table's features",
};

export function modelsView(known) {
  const list = region(async () => {
    const { models } = await ask("models");
    if (!models.length) {
      return el(
        "div.card",
        empty(
          "No models yet",
          "Train them on the stored orders, or upload some first.",
          link("Upload orders", "#/data"),
        ),
      );
    }
    return Promise.all(models.map((model) => modelCard(model, () => list.reload())));
  });
  return [
    heading("Models", "How each version did on data that it had not seen."),
    training(known, () => list.reload()),
    list,
  ];
}

async function modelCard({ model, kind, error, active }, changed) {
  const { versions, rollback_target } = await ask(path`models/${model}/versions`);
  const scoring = kind === "baskets" ? RANKING : PROPENSITY;
  const newest = versions.find(({ refresh }) => !refresh) ?? versions[0];
  const place = el("div.place");
  const switching = (label, route, json) =>
    action(label, place, async () => {
      const { version, warning } = await ask(route, { method: "POST", json });
      toast(`Version ${version} of ${model} is active. ${warning ?? ""}`.trim());
      await changed();
      document.getElementById(`model-${model}`)?.focus();
    });
  const row = (version) => [
    el("code", version.version),
    state(version),
    moment(version.created) + (version.refresh ? `, refreshed ${moment(version.refresh.created)}` : ""),
    version.recipe,
    ...[scoring.own, scoring.baseline].map(
      (method) => scoring.figure(version.metrics[method])?.value.toFixed(3) ?? "not measured",
    ),
    el(
      "div.row.end",
      !version.active && switching("Activate", path`models/${model}/versions/${version.version}/activate`),
      link("Report", `#/models?${new URLSearchParams({ model, version: version.version })}`),
    ),
  ];
  const header = [
    "Version",
    "State",
    "Trained",
    "Recipe",
    scoring.measure,
    scoring.methods[scoring.baseline][0],
    el("span.unseen", "Actions"),
  ];
  return el(
    "section.card",
    { id: `model-${model}`, tabindex: -1, "aria-label": model },
    el(
      "div.row.spread",
      el("div", el("h2", model), el("p.muted", PURPOSES[kind])),
      rollback_target &&
        switching(`Roll back to ${rollback_target}`, path`models/${model}/rollback`, {
          version: rollback_target,
        }),
    ),
    place,
    error && el("p.notice.error", error),
    newest.objection &&
      ![active?.version, active?.refresh?.training].includes(newest.version) &&
      el("p.notice.warning", `The newest version was rejected. ${newest.objection}`),
    active?.warning && el("p.notice.warning", active.warning),
    active
      ? standing(active, scoring)
      : el("p.notice.warning", "No version is active, so this model answers no requests."),
    el("div.versions", table(header, versions.map(row))),
  );
}

function state({ active, objection, warning }) {
  if (active && warning) return el("span", { title: warning }, badge("active, unreliable", "bad"));
  if (active) return badge("active", "good");
  return objection ? el("span", { title: objection }, badge("rejected", "bad")) : badge("stored");
}

function standing({ model, verdict, summary, metrics }, { measure, figure, methods }) {
  const estimates = Object.entries(methods)
    .filter(([key]) => figure(metrics[key]))
    .map(([key, [name, tone]]) => ({ name, tone, ...figure(metrics[key]) }));
  const spec = {
    type: "intervals",
    axis: { title: `${measure}, with 95% intervals`, unit: "number" },
    estimates,
  };
  return el(
    "div.panels.top",
    el("div.stack", el("p.verdict", verdict), sentences(summary)),
    estimates.length > 0 && chart(spec, `${model} against its baselines`),
  );
}
