// All shoppers: who is likely to buy, the segments, and a campaign list.

import { ask, download } from "../api.js";
import { el } from "../dom.js";
import { chance, count, counted, day, featureValue, percent, words } from "../format.js";
import { shopperPicker } from "../picker.js";
import {
  card,
  empty,
  field,
  form,
  heading,
  meter,
  region,
  select,
  table,
  toast,
  untrained,
} from "../widgets.js";

const PAGE = 8;

export const shopperLink = (id, model) =>
  `#/shoppers?${new URLSearchParams({ id, ...(model && { model: model.model }) })}`;

/** The propensity models of stored history that are active, and the one that the address names. */
export function propensityModels(models, query) {
  const all = models.filter(({ kind, active }) => kind === "shoppers" && active);
  const named = (name) => all.find(({ model }) => model === name);
  return [all, named(query.get("model")) ?? named("shoppers") ?? all[0]];
}

export const unscored = () =>
  untrained(
    "No propensity yet",
    "It needs an active shoppers model, trained on orders with shopper ids and dates.",
  );

export function shoppersView(models, query) {
  const [all, model] = propensityModels(models, query);
  const top = heading(
    "Shoppers",
    "Who is likely to buy soon, and why.",
    all.length > 1 && modelChoice(all, model),
  );
  const search = shopperPicker("Find a shopper", (id) => (location.hash = shopperLink(id, model)));
  const everyone = card("All shoppers", search, pages(model));
  if (!model) return [top, unscored(), everyone];
  return [top, el("div.split.reversed", everyone, campaign(model, models)), segments(model.active.metrics)];
}

function modelChoice(all, chosen) {
  const choice = select(
    "model",
    all.map(({ model, active }) => [model, `${model} (${active.metrics.horizon_days} days)`]),
  );
  choice.value = chosen.model;
  choice.addEventListener("change", () => (location.hash = `#/shoppers?model=${choice.value}`));
  return field("Model", choice);
}

function pages(model) {
  let offset = 0;
  const turner = (label, step) =>
    el("button", { type: "button", onclick: () => ((offset += step), page.reload()) }, label);
  const [back, on] = [turner("Previous", -PAGE), turner("Next", PAGE)];
  const page = region(async () => {
    const { shoppers } = await ask("shoppers", { query: { offset, limit: PAGE + 1 } });
    [back.disabled, on.disabled] = [offset <= 0, shoppers.length <= PAGE];
    if (!shoppers.length) return empty("No shoppers", "No stored order names a shopper.");
    const shown = shoppers.slice(0, PAGE);
    const requests = shown.map(({ shopper_id }) => ({ shopper_id, model: model?.model }));
    const scores = model ? (await ask("propensity/batch", { json: { requests } })).results : [];
    const scored = ({ probability, cluster, error }) =>
      error ? ["Unknown", ""] : [el("div.gauge", meter(probability), chance(probability)), cluster];
    const rows = shown.map(({ shopper_id, transactions, last_time }, at) => [
      el("a", { href: shopperLink(shopper_id, model) }, shopper_id),
      ...(model ? scored(scores[at]) : []),
      count(transactions),
      day(last_time),
    ]);
    const scoring = model ? [`Buys in ${model.active.metrics.horizon_days} days`, "Segment"] : [];
    return el("div.roster", table(["Shopper", ...scoring, "Orders", "Last order"], rows));
  });
  return [page, el("div.row", back, on)];
}

function campaign({ model, active }, models) {
  const tenths = [1, 2, 3, 5].map((deciles) => [deciles, `The likeliest ${deciles}0%`]);
  const clusters = active.metrics.segments.map(({ cluster }) => [cluster, `Segment ${cluster}`]);
  const recommends = models.some((other) => other.model === "baskets" && other.active);
  const save = async (query) => {
    await download("campaign.csv", "campaign-list", { query: { model, ...query } });
    toast("Downloaded campaign.csv.");
  };
  return card(
    "Campaign list",
    el("p.muted", "Shoppers by their chance of buying, likeliest first, for your mail or advertising tool."),
    form(
      "Download CSV",
      save,
      field("Shoppers", select("deciles", [[10, "All"], ...tenths])),
      field("Segment", select("cluster", [["", "Any"], ...clusters])),
      recommends &&
        field(
          "Next items for each",
          select("recommend", [
            [0, "None"],
            [3, "3"],
            [5, "5"],
            [10, "10"],
          ]),
        ),
    ),
  );
}

function segments({ segments, horizon_days }) {
  const segment = ({ cluster, size, share, purchase_rate, features }) =>
    el(
      "article.card",
      el(
        "div.row.spread",
        el("h3", `Segment ${cluster}`),
        el("span.muted", `${counted(size, "shopper")} · ${percent(share)}`),
      ),
      el(
        "div.gauge",
        meter(purchase_rate ?? 0),
        `${percent(purchase_rate)} bought within ${horizon_days} days`,
      ),
      traits(features),
    );
  return [
    el("div", el("h2", "Segments"), el("p.muted", "Groups of like shoppers, as training found them.")),
    el("div.segments", segments.map(segment)),
  ];
}

export function traits(features) {
  if (!features.length) return el("p.muted", "Nothing sets it apart.");
  const row = ({ feature, value, overall }) => [
    el("td.prose", words(feature)),
    featureValue(value),
    featureValue(overall),
  ];
  return table(["What sets it apart", "Here", "All"], features.map(row));
}
