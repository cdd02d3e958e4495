// A search box with a list of matches, worked by pointer or by the arrow keys and Enter.

import { ask } from "./api.js";
import { el, fill, newId } from "./dom.js";
import { counted, itemName } from "./format.js";

const PAUSE_MS = 120;
const MATCHES = 8;

/** `search` gives entries of { label, detail, value }. */
function picker(label, placeholder, search, choose) {
  const list = el("ul.options", {
    id: newId(),
    role: "listbox",
    "aria-label": `${label}: matches`,
    hidden: true,
  });
  const combobox = {
    role: "combobox",
    "aria-controls": list.id,
    "aria-autocomplete": "list",
    "aria-expanded": "false",
  };
  const input = el("input", {
    ...combobox,
    id: newId(),
    placeholder,
    autocomplete: "off",
    spellcheck: "false",
    maxlength: 200,
  });
  let [matches, at, newest, timer] = [[], 0, 0, null];

  function close() {
    clearTimeout(timer);
    [matches, timer, newest] = [[], null, newest + 1];
    list.hidden = true;
    input.ariaExpanded = "false";
    input.removeAttribute("aria-activedescendant");
  }

  function pick(match) {
    input.value = "";
    close();
    choose(match.value);
  }

  function mark(place) {
    at = (place + matches.length) % matches.length;
    [...list.children].forEach((option, index) => (option.ariaSelected = index === at));
    input.setAttribute("aria-activedescendant", list.children[at].id);
    list.children[at].scrollIntoView({ block: "nearest" });
  }

  async function look() {
    clearTimeout(timer);
    const turn = ++newest;
    let remark = "Nothing matches.";
    const found = await search(input.value).catch((error) => ((remark = error.message), []));
    if (turn !== newest) return;
    [matches, timer] = [found, null];
    const option = (match) =>
      el(
        "li",
        { id: newId(), role: "option", onclick: () => pick(match) },
        el("span", match.label),
        el("small", match.detail),
      );
    fill(list, matches.length ? matches.map(option) : el("li.muted", { role: "alert" }, remark));
    list.hidden = false;
    input.ariaExpanded = "true";
    if (matches.length) mark(0);
  }

  input.addEventListener("input", () => {
    clearTimeout(timer);
    [matches, timer, newest] = [[], setTimeout(look, PAUSE_MS), newest + 1];
  });
  input.addEventListener("keydown", async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") close();
    if (event.isComposing || (!step && event.key !== "Enter")) return;
    event.preventDefault();
    if (step) return matches.length ? mark(at + step) : look();
    if (timer) await look(); // or a quick typist would get a match for what they had typed before
    if (matches.length) pick(matches[at]);
  });
  input.addEventListener("click", look);
  input.addEventListener("blur", close);
  list.addEventListener("mousedown", (event) => event.preventDefault());
  return el("div.field.picker", el("label", { for: input.id }, label), input, list);
}

export function itemPicker(label, choose) {
  const search = async (q) =>
    (await ask("items", { query: { q, limit: MATCHES } })).items.map((entry) => ({
      label: itemName(entry),
      detail: entry.name && entry.item,
      value: entry,
    }));
  return picker(label, "Search by name or id", search, choose);
}

export function shopperPicker(label, choose) {
  const search = async (q) =>
    (await ask("shoppers", { query: { q, limit: MATCHES } })).shoppers.map(
      ({ shopper_id, transactions }) => ({
        label: shopper_id,
        detail: counted(transactions, "order"),
        value: shopper_id,
      }),
    );
  return picker(label, "Search by id", search, choose);
}

export function chip(text, remove) {
  const button = el("button", { type: "button", "aria-label": `Remove ${text}`, onclick: remove }, "×");
  return el("li.chip", el("span", text), button);
}
