// Generate baskets, set them beside real ones, and download them.

import { ask, download, namesOf } from "../api.js";
import { chart } from "../charts.js";
import { el, fill } from "../dom.js";
import { count, itemName } from "../format.js";
import { chip, itemPicker } from "../picker.js";
import { action, card, empty, field, form, heading, tiles, toast, untrained } from "../widgets.js";

const SHOWN_BASKETS = 6;
const SHOWN_ITEMS = 12;
const SIZE_EDGES = [1, 2, 3, 4, 6, 9, 13, 20, 30, 50, 100];
const SHARE = { title: "Share of baskets", unit: "percent" };

export function syntheticView(models) {
  const top = heading(
    "Synthetic baskets",
    "Baskets like your shop's that belong to nobody, for simulations and tests.",
  );
  if (!models.some(({ model, active }) => model === "baskets" && active)) {
    return [top, untrained("No generator yet", "It needs an active baskets model, trained on your orders.")];
  }
  const required = new Map();
  const chips = el("ul.chips.place", { "aria-label": "Required items" });
  const result = el(
    "div.stack",
    el("div.card", empty("Nothing generated yet", "Generate some baskets to compare them with real ones.")),
  );

  function showRequired() {
    const remove = (item) => () => (required.delete(item), showRequired());
    fill(
      chips,
      [...required.values()].map((entry) => chip(itemName(entry), remove(entry.item))),
    );
  }

  async function generate(values) {
    const containing = [...required.keys()];
    const wish = { count: Number(values.count), containing, seed: values.seed ? Number(values.seed) : null };
    const [made, real] = await Promise.all([
      ask("synthetic-baskets", { json: wish }),
      ask("basket-profile", { query: { containing } }),
    ]);
    fill(result, await compared({ ...wish, seed: made.seed }, made.baskets, real));
  }

  const controls = form(
    "Generate",
    generate,
    field(
      "Baskets",
      el("input", { name: "count", type: "number", min: 1, max: 10_000, value: 2000, required: true }),
    ),
    field(
      "Seed",
      el("input", {
        name: "seed",
        type: "number",
        min: 0,
        max: Number.MAX_SAFE_INTEGER,
        placeholder: "Random",
      }),
    ),
    itemPicker("Containing (optional)", (entry) => (required.set(entry.item, entry), showRequired())),
  );
  return [top, el("div.card", controls, chips), result];
}

async function compared(wish, baskets, real) {
  const shown = baskets.slice(0, SHOWN_BASKETS);
  const names = await namesOf(shown.flat());
  const sizes = baskets.map((basket) => ({ size: basket.length, baskets: 1 }));
  const place = el("div.place");
  const save = async () => {
    await download(`synthetic-${wish.seed}.csv`, "synthetic-baskets/csv", { json: wish });
    toast(`Downloaded ${count(wish.count)} baskets.`);
  };
  const list = shown.map((basket) =>
    el(
      "li",
      el(
        "ul.chips",
        basket.map((item) => el("li.chip.plain", el("span", names.get(item)))),
      ),
    ),
  );
  return [
    tiles({
      "Generated baskets": count(baskets.length),
      "Their mean size": meanSize(sizes),
      "Real purchases": count(real.baskets),
      "Real mean size": meanSize(real.sizes),
    }),
    real.baskets
      ? el("div.panels", sizeChart(sizes, real), itemChart(baskets, real))
      : el(
          "p.notice.warning",
          "No real purchase that was sampled holds all of these items, so there is nothing to compare.",
        ),
    el(
      "section.card",
      el("div.row.spread", el("h2", "The first baskets"), action("Download CSV", place, save)),
      el("p.muted", `Seed ${wish.seed} gives the same ones again.`),
      place,
      el("ol.baskets", list),
    ),
  ];
}

const total = (sizes, weigh = () => 1) =>
  sizes.reduce((sum, { size, baskets }) => sum + baskets * weigh(size), 0);
const meanSize = (sizes) =>
  sizes.length ? (total(sizes, (size) => size) / total(sizes)).toFixed(1) : "unknown";

function paired(title, note, spec, real, generated) {
  const series = [
    { name: "Real", values: real, tone: "muted" },
    { name: "Generated", values: generated, tone: "first" },
  ];
  return card(title, el("p.muted", note), chart({ type: "bars", axis: SHARE, series, ...spec }, title));
}

function sizeChart(sizes, real) {
  const largest = Math.max(...sizes.map(({ size }) => size), real.sizes.at(-1).size);
  const bins = SIZE_EDGES.map((low, at) => [low, (SIZE_EDGES[at + 1] ?? Infinity) - 1]).filter(
    ([low]) => low <= largest,
  );
  const labels = bins.map(([low, high]) =>
    high === Infinity ? `${low}+` : low === high ? `${low}` : `${low}–${high}`,
  );
  const shares = (of) =>
    bins.map(([low, high]) => total(of, (size) => low <= size && size <= high) / total(of));
  return paired(
    "Basket sizes",
    "How many items a basket holds.",
    { labels },
    shares(real.sizes),
    shares(sizes),
  );
}

function itemChart(baskets, real) {
  const items = real.items.slice(0, SHOWN_ITEMS);
  return paired(
    "Item frequencies",
    "How often the commonest items are in a basket.",
    { labels: items.map(itemName), flat: true },
    items.map((entry) => entry.baskets / real.baskets),
    items.map(({ item }) => baskets.filter((basket) => basket.includes(item)).length / baskets.length),
  );
}
