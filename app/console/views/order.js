// An order as one line that opens to its items.

import { el } from "../dom.js";
import { count, moment } from "../format.js";
import { badge, table } from "../widgets.js";

const NAMED = 3;

export function order(
  { transaction_id, shopper_id, time, store, status, items, lines = items.length },
  nameOf,
) {
  const rest = lines > NAMED ? ` and ${lines - NAMED} more` : "";
  const glimpse =
    items
      .slice(0, NAMED)
      .map(({ item }) => nameOf(item))
      .join(", ") + rest;
  const facts = [`Order ${transaction_id}`, shopper_id && `shopper ${shopper_id}`, store && `store ${store}`];
  const rows = items.map(({ item, quantity, price }) => [
    el("td.prose", nameOf(item)),
    count(quantity),
    price?.toFixed(2),
  ]);
  return el(
    "details",
    el(
      "summary",
      el("strong", moment(time)),
      " ",
      status !== "sale" && badge(status, "bad"),
      el("small", glimpse),
    ),
    el("p.muted", facts.filter(Boolean).join(", ")),
    table(["Item", "Quantity", "Price"], rows),
  );
}
