// The shop behind widget.html: a cart that every list adds to.

import { el, fill } from "./dom.js";

const cart = new Map([
  ["flour", "Flour"],
  ["eggs", "Eggs"],
]);
const chips = document.getElementById("cart");

function chip([item, name]) {
  function onclick() {
    cart.delete(item);
    showCart();
    chips.focus();
  }
  return el("button", { type: "button", "aria-label": `Remove ${name}`, onclick }, `${name} ×`);
}

function showCart() {
  fill(chips, [...cart].map(chip));
  document.querySelector("[kind=cart]").items = [...cart.keys()];
}

document.addEventListener("pannier-add", ({ detail }) => {
  cart.set(detail.item, detail.name ?? detail.item);
  showCart();
});
document.getElementById("key").addEventListener("change", ({ target }) => {
  for (const widget of document.querySelectorAll("pannier-recommendations")) {
    widget.setAttribute("public-key", target.value);
  }
});
showCart();
