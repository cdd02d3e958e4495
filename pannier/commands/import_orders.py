"""`pannier import`: order files to the store."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from app.errors import BadInput
from app.intake.options import DateOrder, FileOptions, Layout, parse_columns, parse_statuses
from pannier.commands import file_options as shared
from pannier.terminal import JsonFlag, open_import_store, print_json, progress_bars, say

_FATES = {
    "new": "new",
    "unchanged": "unchanged",
    "replaced": "replaced",
    "outdated": "outdated: the store has a later state",
    "erased": "set aside: the shopper was erased",
}


def import_orders(
    files: Annotated[list[Path], typer.Argument(help="Order files, or - for standard input.")],
    column: shared.Columns = None,
    status: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WORDS=MEANING",
            help="Whether a status means sale, unpaid or cancelled; repeatable, and remembered.",
        ),
    ] = None,
    layout: Annotated[Layout | None, typer.Option(help="A line per item, or a basket per row.")] = None,
    day_first: Annotated[bool, typer.Option("--day-first", help="03/02/26 is 3 February.")] = False,
    month_first: Annotated[bool, typer.Option("--month-first", help="03/02/26 is March 2.")] = False,
    year_first: Annotated[bool, typer.Option("--year-first", help="26/02/03 is 3 February.")] = False,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
    separator: shared.Separator = None,
    decimal: shared.Decimal = None,
    verbatim_ids: shared.VerbatimIds = False,
    rejects: Annotated[
        Path | None, typer.Option(help="Write transactions with a bad row here, and import the rest.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Let the file overrule stored orders that it contradicts.")
    ] = False,
    allow_synthetic: Annotated[
        bool, typer.Option("--allow-synthetic", help="Let generated baskets join real transactions.")
    ] = False,
    dry_run: shared.DryRun = False,
    as_json: JsonFlag = False,
) -> None:
    """Store the transactions of order files, each file whole or not at all.

    Roles for --column: transaction_id, shopper_id, email, time, updated_at,
    store, till, item, product_id, name, category, quantity, returned_quantity,
    price, line_total, status.
    """
    from app.serving import importing
    from app.settings import load_settings

    firsts: dict[DateOrder, bool] = {"day": day_first, "month": month_first, "year": year_first}
    if sum(firsts.values()) > 1:
        raise BadInput("Give only one of --day-first, --month-first and --year-first.")
    if rejects is not None and (len(files) > 1 or rejects.resolve() == files[0].resolve()):
        raise BadInput("--rejects takes the rows of one imported file, and must be another file than that.")
    order = next((first for first, given in firsts.items() if given), None)
    columns, statuses = parse_columns(column), parse_statuses(status)
    options = FileOptions(encoding, sheet, separator, decimal, order, layout, columns, verbatim_ids, statuses)
    settings = load_settings()
    task = importing.OrderImport(
        options,
        settings.timezone,
        dry_run=dry_run,
        replace=replace,
        allow_synthetic=allow_synthetic,
        rejects=rejects,
        pending=importing.Pending() if dry_run and len(files) > 1 else None,
    )
    reports: list[dict[str, Any]] = []
    with ExitStack() as stack:
        if as_json:
            # Also after a refusal, since the files before it are stored.
            stack.callback(print_json, {"dry_run": dry_run, "files": reports})
        store = stack.enter_context(open_import_store(settings, dry_run))
        for file in files:
            with progress_bars() as progress:
                orders = importing.read_order_file(store.found, file, task, progress)
                report = importing.import_orders(store.get(), orders, str(file), task, progress)
            del orders
            report |= report.pop("stored")
            if not dry_run:
                del report["sample"]  # this output may end in a log
            reports.append(report)
            if not as_json:
                _say_report(report, rejects)


def _say_report(report: dict[str, Any], rejects: Path | None) -> None:
    shared.say_reading(report)
    dry_run = report["import_id"] is None
    fates = {}
    for fate, words in _FATES.items():
        transactions, lines = report[fate]["transactions"], report[fate]["lines"]
        if transactions or fate in ("new", "unchanged", "replaced"):
            fates[f"{'would be ' * dry_run}{words} (transactions: {transactions:,})"] = lines
    if rejects is not None:
        fates[f"rejected, and written to {rejects}"] = report["rejected"]
    shared.say_rows(report["rows"], fates, report["set_aside"])
    if report["lost"]["lines"]:
        lost = "{lines:,} purchased lines (transactions: {transactions:,})".format_map(report["lost"])
        say(f"Stored orders {'would lose' if dry_run else 'lost'} {lost}.")
    say(
        "Transactions: {transactions:,} ({cancelled:,} cancelled, {unpaid:,} unpaid). "
        "Shoppers: {shoppers:,}. Items: {items:,}. Lines returned: {return_lines:,}.".format_map(report)
    )
    if report["first_time"] is not None:
        say("From {first_time:%Y-%m-%d %H:%M} to {last_time:%Y-%m-%d %H:%M} UTC.".format_map(report))
    shared.say_non_goods(report)
    if not dry_run:
        shared.say_undo(report)
        return
    say("Nothing was stored. The first transactions:")
    for transaction in report["sample"]:
        _say_transaction(transaction)
    if report["refusal"]:
        say(f"The import would be refused. {report['refusal']}")


def _say_transaction(transaction: dict[str, Any]) -> None:
    fields = [f"{role} {transaction[role]}" for role in ("shopper_id", "time", "store") if transaction[role]]
    if transaction["status"] != "sale":
        fields.append(transaction["status"])
    say("  " + ", ".join([transaction["transaction_id"], *fields]))
    for line in transaction["items"]:
        price = "" if line["price"] is None else f" at {line['price']:.10g}"
        name = "" if line["name"] in (None, line["item"]) else f": {line['name']}"
        say(f"    {line['quantity']:.10g} x {line['item']}{price}{name}")
    if more := transaction["lines"] - len(transaction["items"]):
        say(f"    and {more:,} more")
