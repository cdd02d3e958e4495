// What is stored, and the way from an empty database to a first recommendation.

import { ask } from "../api.js";
import { el, fill } from "../dom.js";
import { count, day } from "../format.js";
import { heading, link, region, tiles } from "../widgets.js";
import { training } from "./training.js";
import { upload } from "./upload.js";

const STEPS = ["Upload your orders", "Train", "Try a cart"];

export function dataView(models) {
  const guided = !models.some(({ active }) => active);
  const [before, after] = [el("div.stack.place"), el("div.stack.place")];
  const finished = el(
    "div.notice",
    el("span", "Your shop is ready."),
    el("div.row", link("See how it did", "#/models"), link("Try a cart", "#/cart")),
  );
  let [trainer, uploaded] = [null, false];

  const stored = region(async () => {
    const status = await ask("status");
    const trained = Object.values(status.models).some(Boolean);
    const step = trained ? 2 : status.transactions ? 1 : 0;
    // A new shop's next step comes first. After an upload, it follows the upload's result.
    if (!trainer && step > 0 && (uploaded || !trained)) {
      trainer = training(models, () => stored.reload());
      fill(uploaded ? after : before, trainer);
    }
    if (guided && trained && !finished.isConnected) (trainer ?? before).append(finished);
    return [guided && steps(step), status.transactions > 0 && counts(status)];
  });

  const changed = () => ((uploaded = true), stored.reload());
  const top = guided
    ? heading("Welcome to Pannier", "Three steps lead from an export of your orders to recommendations.")
    : heading("Data", "What is stored, and a way to add orders.");
  return [top, stored, before, upload(changed), after];
}

function steps(current) {
  const step = (text, at) =>
    el(at < current ? "li.done" : "li", { "aria-current": at === current && "step" }, text);
  return el("ol.steps", STEPS.map(step));
}

const counts = ({ transactions, purchases, shoppers, items, clock }) =>
  tiles({
    Transactions: count(transactions),
    Purchases: count(purchases),
    Shoppers: count(shoppers),
    Items: count(items),
    "Newest order": day(clock),
  });
