// The pieces that views share, with their loading, empty and error states.

import { Problem, key } from "./api.js";
import { el, fill } from "./dom.js";

const TOAST_MS = 4000;
const FINAL = [403, 404, 413, 422]; // the same request would be refused again
let toastTimer;

export const heading = (title, lead, ...actions) =>
  el("header.heading", el("div", el("h1", title), el("p.muted", lead)), actions);
export const card = (title, ...content) => el("section.card", el("h2", title), content);
export const empty = (title, advice, action) =>
  el("div.empty", el("h2", title), el("p.muted", advice), action);
export const link = (text, href) => el("a.button", { href }, text);
export const badge = (text, tone = "plain") => el(`span.badge.${tone}`, text);
export const field = (label, control, hint) =>
  el("label.field", el("span", label), control, hint && el("small", hint));
export const check = (label, name) => el("label.check", el("input", { type: "checkbox", name }), label);
export const sentences = (texts) =>
  el(
    "ul.sentences",
    texts.map((text) => el("li", text)),
  );
export const disclosure = (title, ...content) =>
  el("details", el("summary", title), el("div.stack", content));

/** `choices` are pairs of a value and its label. */
export const select = (name, choices) =>
  el(
    "select",
    { name },
    choices.map(([value, label]) => el("option", { value }, label)),
  );

export const tiles = (figures) =>
  el(
    "dl.tiles",
    Object.entries(figures).map(([label, figure]) => el("div", el("dt", label), el("dd", figure))),
  );

export function table(header, rows) {
  const head = el(
    "thead",
    el(
      "tr",
      header.map((title) => el("th", { scope: "col" }, title)),
    ),
  );
  const cell = (content, at) => {
    const node = content?.tagName === "TD" ? content : el("td", content);
    if (typeof header[at] === "string") node.dataset.label = header[at]; // for rows that a phone stacks
    return node;
  };
  return el(
    "div.scroll",
    el(
      "table",
      head,
      el(
        "tbody",
        rows.map((row) => el("tr", row.map(cell))),
      ),
    ),
  );
}

export function meter(share, tone = "first") {
  const bar = el(`span.${tone}`);
  bar.style.width = `${100 * share}%`;
  return el("span.meter", { "aria-hidden": "true" }, bar);
}

export function toast(text) {
  const shown = fill(document.getElementById("toast"), text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(shown), TOAST_MS);
}

export function failure(error, retry) {
  if (!(error instanceof Problem)) reportError(error);
  const otherKey = () => dispatchEvent(new CustomEvent("keyneeded", { detail: error.message }));
  const offer = (label, onclick) => el("button", { type: "button", onclick }, label);
  return el(
    "div.notice.error",
    { role: "alert" },
    el("span", error.message),
    error.status === 403 && key.get() && offer("Use another key", otherKey),
    retry && !FINAL.includes(error.status) && offer("Try again", retry),
  );
}

/** A place for what `load` gives. It keeps the old content, dimmed, until the newest call has answered. */
export function region(load) {
  const node = el("div.stack.region", el("div.skeleton", { role: "status", "aria-label": "Loading" }));
  let newest = 0;
  node.reload = async () => {
    const turn = ++newest;
    node.setAttribute("aria-busy", "true");
    const content = await load().catch((error) => failure(error, node.reload));
    if (turn !== newest) return;
    fill(node, content).removeAttribute("aria-busy");
  };
  node.reload();
  return node;
}

/** Runs `work` with the button busy, and shows a refusal in `place`. The button keeps the focus meanwhile. */
export async function busy(button, place, work) {
  if (button.ariaDisabled === "true") return;
  button.ariaDisabled = "true";
  fill(place);
  try {
    await work();
  } catch (error) {
    fill(place, failure(error));
  } finally {
    button.ariaDisabled = null;
  }
}

export function action(label, place, work, kind = "plain") {
  const button = el(`button.${kind}`, { type: "button", onclick: () => busy(button, place, work) }, label);
  return button;
}

/** `work` gets the values of the named controls. */
export function form(label, work, ...content) {
  const [place, button] = [el("div.place"), el("button.primary", label)];
  const onsubmit = (event) => {
    event.preventDefault();
    busy(button, place, () => work(Object.fromEntries(new FormData(event.target))));
  };
  return el("form.stack", { onsubmit }, el("div.fields", content, button), place);
}

export const untrained = (title, advice) =>
  el(
    "div.card",
    empty(title, advice, el("div.row", link("Train a model", "#/models"), link("Upload orders", "#/data"))),
  );
