// The shell: which view the address names, the theme, and asking for a key.

import { ask, key } from "./api.js";
import { redraw } from "./charts.js";
import { fill } from "./dom.js";
import { cartView } from "./views/cart.js";
import { dataView } from "./views/data.js";
import { keyView } from "./views/key.js";
import { modelsView } from "./views/models.js";
import { reportView } from "./views/report.js";
import { shopperView } from "./views/shopper.js";
import { shoppersView } from "./views/shoppers.js";
import { syntheticView } from "./views/synthetic.js";
import { region } from "./widgets.js";

const VIEWS = {
  cart: cartView,
  shoppers: (models, query) => (query.has("id") ? shopperView : shoppersView)(models, query),
  synthetic: syntheticView,
  models: (models, query) => (query.has("version") ? reportView : modelsView)(models, query),
  data: dataView,
};
const THEME = "pannier-theme";
const NEXT_THEME = { auto: "light", light: "dark", dark: "auto" };
const [main, themeButton, forgetButton] = ["view", "theme", "forget"].map((id) =>
  document.getElementById(id),
);

function show() {
  const [name, search] = location.hash.slice(2).split("?");
  const tabs = [...document.querySelectorAll("nav a")];
  const tab = tabs.find((link) => link.hash === `#/${name}`);
  for (const link of tabs) link.ariaCurrent = link === tab ? "page" : null;
  document.title = tab ? `${tab.textContent} · Pannier` : "Pannier";
  forgetButton.hidden = !key.get();
  const view = region(async () => {
    const models = await loadedModels();
    if (tab) return VIEWS[name](models, new URLSearchParams(search));
    if (view.isConnected) location.replace(models.length ? "#/cart" : "#/data");
  });
  fill(main, view);
}

/** A first version takes the server a moment to load, and until then its routes would refuse. */
async function loadedModels(tries = 60) {
  const { models } = await ask("models");
  const loading = models.some((model) => model.active_version && !model.serving_version && !model.error);
  if (!loading || !tries) return models;
  await new Promise((resolve) => setTimeout(resolve, 500));
  return loadedModels(tries - 1);
}

function setTheme(theme) {
  localStorage.setItem(THEME, theme);
  document.documentElement.style.colorScheme = theme === "auto" ? "" : theme;
  fill(themeButton, `Theme: ${theme}`);
  redraw();
  if (main.querySelector("iframe")) show(); // a report takes the theme as it opens
}

addEventListener("hashchange", (event) => {
  show();
  scrollTo(0, 0);
  if (new URL(event.oldURL).hash) main.focus({ preventScroll: true });
});
addEventListener("keyneeded", ({ detail }) => {
  if (main.querySelector(".gate")) return;
  fill(main, keyView(detail, show)).querySelector("input").focus();
});
forgetButton.addEventListener("click", () => {
  key.forget();
  location.reload(); // so that nothing fetched with it stays in the page
});
themeButton.addEventListener("click", () => setTheme(NEXT_THEME[localStorage.getItem(THEME)]));
setTheme(localStorage.getItem(THEME) ?? "auto");
show();
