// One shopper: their propensity with its reasons, and their history.

import { ask, namesOf, path } from "../api.js";
import { el } from "../dom.js";
import { chance, counted, day, featureValue, words } from "../format.js";
import { card, heading, link, meter, region, table } from "../widgets.js";
import { order } from "./order.js";
import { propensityModels, traits, unscored } from "./shoppers.js";

const PAGE = 10;
const MOST = 1000;

export function shopperView(models, query) {
  const [id, [, model]] = [query.get("id"), propensityModels(models, query)];
  const cart = link("Open their cart", `#/cart?${new URLSearchParams({ shopper: id })}`);
  return [
    heading(`Shopper ${id}`, el("a", { href: "#/shoppers" }, "All shoppers"), cart),
    el(
      "div.panels.top",
      model
        ? card(
            "Propensity",
            region(() => propensity(id, model)),
          )
        : unscored(),
      card("History", orders(id)),
    ),
  ];
}

async function propensity(shopper_id, { model, active }) {
  const answer = await ask("propensity", { json: { model, shopper_id, explain: true } });
  const segment = active.version === answer.model_version && active.metrics.segments[answer.cluster];
  const largest = Math.max(...answer.because.map(({ effect }) => Math.abs(effect)), 0.05);
  const reason = ({ feature, value, effect }) => [
    el("td.prose", words(feature)),
    featureValue(value),
    el("div.gauge", meter(Math.abs(effect) / largest, effect < 0 ? "second" : "first"), points(effect)),
  ];
  return [
    el(
      "p.headline",
      el("strong", chance(answer.probability)),
      el("span", `chance of a purchase in the ${answer.horizon_days} days after ${day(answer.as_of)}`),
    ),
    answer.because.length > 0 && [
      table(["Why", "Theirs", "Effect"], answer.because.map(reason)),
      el("p.muted", "An effect is in percentage points, against a typical value of that feature."),
    ],
    el("hr"),
    el("h3", `In segment ${answer.cluster}`),
    segment && traits(segment.features),
  ];
}

const points = (effect) => `${effect < 0 ? "−" : "+"}${Math.abs(100 * effect).toFixed(1)}`;

function orders(id) {
  let limit = PAGE;
  const onclick = () => ((limit = Math.min(3 * limit, MOST)), list.reload());
  const more = el("button", { type: "button", hidden: true, onclick }, "Show more");
  const list = region(async () => {
    const { total, transactions } = await ask(path`shoppers/${id}`, { query: { limit } });
    const names = await namesOf(transactions.flatMap(({ items }) => items.map(({ item }) => item)));
    more.hidden = limit >= Math.min(total, MOST);
    return [
      el("p.muted", `${counted(total, "order")}, newest first.`),
      el(
        "div.orders",
        transactions.map((transaction) => order(transaction, (item) => names.get(item))),
      ),
    ];
  });
  return [list, more];
}
