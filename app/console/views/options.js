// What a user can say about a file that does not speak for itself.

import { el } from "../dom.js";
import { words } from "../format.js";
import { check, field, form, select } from "../widgets.js";

const ROLES = `transaction_id shopper_id email time updated_at store till item product_id name category
  quantity returned_quantity price line_total status`.split(/\s+/);

/** Each control has the name of its parameter of `POST /imports`, which is what refusals mention. */
export function optionsForm(reread) {
  const text = (name) => el("input", { name, autocomplete: "off", spellcheck: "false" });
  const choice = (name, choices) => select(name, [["", "As found"], ...Object.entries(choices)]);
  const submit = (values) => {
    const entries = Object.entries(values);
    const told = entries.filter(([name, header]) => name.startsWith("column-") && header.trim());
    const column = told.map(
      ([name, header]) => `${name.slice("column-".length)}=${header.trim() === "-" ? "" : header}`,
    );
    const rest = Object.fromEntries(entries.filter(([name]) => !name.startsWith("column-")));
    const status = (rest.status ?? "").split(";").filter((words) => words.trim());
    return reread({ ...rest, column, status });
  };
  const group = (title, ...fields) => el("fieldset", el("legend", title), el("div.grid", fields));
  return form(
    "Read again",
    submit,
    group(
      "The file",
      field("Dates", choice("date_order", { day: "Day first", month: "Month first", year: "Year first" })),
      field("Layout", choice("layout", { lines: "A row per item", baskets: "A row per basket" })),
      field("Decimal mark", choice("decimal", { point: "Point", comma: "Comma" })),
      field("Separator", text("separator")),
      field("Encoding", text("encoding")),
      field("Worksheet", text("sheet")),
      field("Meanings", text("status"), "As in Held=unpaid; Lost=cancelled"),
    ),
    group(
      "Columns: a header, several joined by +, or - for none",
      ROLES.map((role) => field(words(role), text(`column-${role}`))),
    ),
    el(
      "fieldset",
      el("legend", "Exceptions"),
      check("Leave out transactions that have a bad row", "skip_bad_rows"),
      check("Let the file overrule stored orders that it contradicts", "replace"),
      check("Keep ids such as 17.0 or guest as they stand", "verbatim_ids"),
      check("Let generated baskets join real transactions", "allow_synthetic"),
    ),
  );
}

/** Marks the controls of the options that a refusal names. */
export function pointAtCures(controls, refusal) {
  const named = Array.from(refusal.matchAll(/`(\w+)[=`]/g), ([, name]) => name);
  for (const label of controls.querySelectorAll("label, legend")) {
    const control = label.control?.name ?? (label.textContent.startsWith("Columns") && "column");
    label.classList.toggle("cure", named.includes(control));
  }
}

/** Shows in each empty column field what was found for it. */
export function suggestColumns(controls, columns) {
  for (const role of ROLES) controls.elements[`column-${role}`].placeholder = columns[role] ?? "";
}
