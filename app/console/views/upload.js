// Upload an orders file: see how it was read, correct that if need be, then store it.

import { Problem, ask } from "../api.js";
import { el, fill } from "../dom.js";
import { count, counted, day, words } from "../format.js";
import { action, card, disclosure, failure, region, sentences, table, tiles } from "../widgets.js";
import { optionsForm, pointAtCures, suggestColumns } from "./options.js";
import { order } from "./order.js";

const LARGEST_MIB = 256;
const FATES = {
  new: "new",
  unchanged: "already stored",
  replaced: "replaced",
  outdated: "older than what is stored",
  erased: "left out as erased",
};

function fatesOf({ stored }) {
  const fates = Object.entries(FATES).filter(([fate]) => fate === "new" || stored[fate].transactions);
  return fates.map(([fate, text]) => `${count(stored[fate].transactions)} ${text}`).join(", ");
}

export function upload(stored) {
  const input = el("input.unseen", { type: "file", onchange: () => choose(input.files[0]) });
  const prompt = el("strong", "Choose a file, or drop it here");
  const dropping = {
    ondragover: (event) => event.preventDefault(),
    ondrop: (event) => (event.preventDefault(), choose(event.dataTransfer.files[0])),
  };
  const zone = el(
    "label.drop",
    dropping,
    input,
    prompt,
    el("small", `CSV, Excel, Parquet or JSON Lines, plain or zipped, up to ${LARGEST_MIB} MiB`),
  );
  const work = el("div.stack.place");

  function choose(file) {
    if (!file) return;
    fill(prompt, file.name);
    input.value = ""; // so that the same file can be chosen again once it is mended
    const tooLarge = new Problem(
      413,
      `The file is over ${LARGEST_MIB} MiB. Zip it, or run \`pannier import\` on the server.`,
    );
    fill(work, file.size > LARGEST_MIB * 2 ** 20 ? failure(tooLarge) : reading(file, finish));
  }

  function finish(result) {
    const told = fatesOf(result);
    fill(prompt, "Choose another file, or drop it here");
    fill(
      work,
      el("p.notice", { role: "status", tabindex: -1 }, `Imported ${result.file}. Transactions: ${told}.`),
    ).firstChild.focus();
    stored();
  }

  const lead =
    "An export as your shop saves it, with a row for each item of each order. You see how it was read before anything is stored.";
  return card("Upload orders", el("p.muted", lead), zone, work);
}

function reading(file, finish) {
  let options = {};
  const offer = el("div.stack.place");
  const controls = optionsForm((values) => ((options = values), preview.reload()));
  const adjust = disclosure("Change how it is read", controls);
  const send = (query) =>
    ask("imports", { body: file, query: { name: file.name, ...query } }).catch((error) => {
      adjust.open ||= [409, 422].includes(error.status);
      pointAtCures(controls, error.message);
      throw error;
    });
  const preview = region(async () => {
    const used = options;
    fill(offer, el("p.muted", { role: "status" }, "Reading the file…"));
    const read = await send({ ...used, dry_run: true }).finally(() => fill(offer));
    const place = el("div.place");
    const store = async () => finish(await send(used));
    adjust.open ||= Boolean(read.refusal);
    pointAtCures(controls, read.refusal ?? "");
    suggestColumns(controls, read.columns);
    fill(
      offer,
      place,
      read.refusal
        ? failure(new Problem(409, read.refusal))
        : el(
            "div.row",
            action(`Import ${counted(read.transactions, "transaction")}`, place, store, "primary"),
          ),
    );
    return account(read);
  });
  // Only what has been previewed can be imported.
  controls.addEventListener("input", () =>
    fill(offer, el("p.muted", "Read the file again to import it with these options.")),
  );
  return [preview, offer, adjust];
}

function account(read) {
  const aside = Object.entries(read.set_aside).map(
    ([why, rows]) => `${counted(rows, "row")} set aside: ${why}.`,
  );
  const span = read.first_time ? [`From ${day(read.first_time)} to ${day(read.last_time)}.`] : [];
  const returns = `${counted(read.cancelled, "cancelled transaction")}, ${count(read.unpaid)} unpaid, and ${counted(read.return_lines, "returned line")}.`;
  const known = read.profile ? [`Read as an export of ${read.profile}.`] : [];
  const { lines, transactions } = read.stored.lost;
  const names = new Map(read.sample.flatMap(({ items }) => items.map(({ item, name }) => [item, name])));
  const columns = Object.entries(read.columns).map(([role, header]) => [
    words(role),
    el("td.prose", el("code", header)),
  ]);
  const faults = read.rejects.map(({ line, because }) => `Line ${line}: ${because}`);
  return [
    tiles({
      Rows: count(read.rows),
      Transactions: count(read.transactions),
      Shoppers: count(read.shoppers),
      Items: count(read.items),
    }),
    sentences([...known, ...span, `Transactions: ${fatesOf(read)}.`, returns, ...aside, ...read.notes]),
    read.non_goods.length > 0 &&
      el(
        "p.notice",
        `These look like no goods, so they will not be recommended: ${read.non_goods.map(({ item, name }) => name ?? item).join(", ")}.`,
      ),
    lines > 0 &&
      el(
        "div.notice.warning",
        `${counted(transactions, "stored order")} would lose ${counted(lines, "purchased line")}.`,
      ),
    read.rejected > 0 &&
      el(
        "div.notice.warning",
        `${counted(read.rejected, "row")} will be left out. The first:`,
        sentences(faults),
      ),
    el(
      "div.panels.top",
      el("div.stack", el("h3", "How it was read"), table(["As", "From the column"], columns)),
      el(
        "div.stack",
        el("h3", "The first orders"),
        el(
          "div.orders",
          read.sample.map((first) => order(first, (item) => names.get(item) ?? item)),
        ),
      ),
    ),
  ];
}
