// Build a cart, and watch what it is missing.

import { asCurl, ask } from "../api.js";
import { el, fill } from "../dom.js";
import { chance, itemName } from "../format.js";
import { chip, itemPicker, shopperPicker } from "../picker.js";
import { card, disclosure, empty, heading, meter, region, toast, untrained } from "../widgets.js";

const BASES = {
  popular: "What sells best now. Add an item to see them change.",
  basket: "The chance that each ends up in this purchase, from the cart alone.",
  shopper: "The chance that each is in this shopper's next purchase.",
  "basket+shopper": "The chance that each ends up in this purchase, from the cart and the shopper's history.",
};
const cart = { items: new Map(), shopper: null }; // outlasts a visit to another view

export function cartView(models, query) {
  const top = heading("Cart", "Fill a cart, and see what it is probably missing.");
  if (!models.some(({ model, active }) => model === "baskets" && active)) {
    return [
      top,
      untrained("No recommendations yet", "They need an active baskets model, trained on your orders."),
    ];
  }
  if (query.has("shopper")) {
    cart.shopper = query.get("shopper");
    history.replaceState(null, "", "#/cart");
  }
  const [items, shopper, curl] = [el("div"), el("div.place"), el("pre", { tabindex: 0 })];
  const request = () => ({
    items: [...cart.items.keys()],
    shopper_id: cart.shopper ?? undefined,
    explain: true,
  });
  const suggestions = region(async () => listed(await ask("recommend", { json: request() }), add));
  const itemSearch = itemPicker("Add an item", (entry) => add(entry));
  const shopperSearch = shopperPicker("Shopper (optional)", (id) => change(() => (cart.shopper = id)));
  const asked = disclosure("The request", curl);

  function add(entry) {
    return change(() => cart.items.set(entry.item, entry));
  }

  function change(edit) {
    edit();
    showCart();
    return suggestions.reload();
  }

  function showCart() {
    const removing = (search, edit) => (event) => {
      if (!event.detail) search.querySelector("input").focus(); // by keyboard, the focus needs a new home
      change(edit);
    };
    const chips = [...cart.items.values()].map((entry) =>
      chip(
        itemName(entry),
        removing(itemSearch, () => cart.items.delete(entry.item)),
      ),
    );
    fill(
      items,
      chips.length
        ? el("ul.chips", { "aria-label": "In the cart" }, chips)
        : el("p.muted", "The cart is empty."),
    );
    fill(
      shopper,
      cart.shopper &&
        el(
          "ul.chips",
          chip(
            cart.shopper,
            removing(shopperSearch, () => (cart.shopper = null)),
          ),
        ),
    );
    fill(curl, asCurl("recommend", request()));
  }

  async function copy() {
    try {
      await navigator.clipboard.writeText(curl.textContent);
      toast("Copied the request.");
    } catch {
      // Browsers lend the clipboard only to HTTPS pages and to localhost.
      asked.open = true;
      getSelection().selectAllChildren(curl);
      toast("Copy the selected request.");
    }
  }

  showCart();
  top.append(el("button", { type: "button", onclick: copy }, "Copy as curl"));
  const left = card("In the cart", itemSearch, items, el("hr"), shopperSearch, shopper, el("hr"), asked);
  return [top, el("div.split", left, card("Probably missing", suggestions))];
}

function listed({ recommendations, unknown_items, basis, model_version }, add) {
  if (!recommendations.length)
    return empty("Nothing to suggest", "Every other item is unavailable or not recommendable.");
  const row = (entry) => {
    const onclick = async ({ currentTarget, detail }) => {
      const place = currentTarget.closest(".region");
      await add(entry);
      if (!detail) place.querySelector("button")?.focus();
    };
    return el(
      "li",
      el("div", el("strong", itemName(entry)), el("small", reasons(entry))),
      meter(entry.probability / Math.max(recommendations[0].probability, 0.25)),
      el("span.figure", chance(entry.probability)),
      el("button", { type: "button", "aria-label": `Add ${itemName(entry)}`, onclick }, "Add"),
    );
  };
  return [
    el("p.muted", { role: "status" }, BASES[basis]),
    unknown_items.length > 0 &&
      el("p.notice.warning", `This version has never seen ${unknown_items.join(", ")}.`),
    el("ol.ranking", { "aria-label": "Recommendations" }, recommendations.map(row)),
    el("p.muted", `Version ${model_version}`),
  ];
}

function reasons({ item, because }) {
  const named = (reason) => (reason.item === item ? "this before" : itemName(reason));
  const from = (source, lead) => {
    const names = because.filter((reason) => reason.source === source).map(named);
    return names.length ? [`${lead} ${names.join(", ")}`] : [];
  };
  return [...from("cart", "Goes with"), ...from("history", "Has bought")].join(" · ");
}
