"""`pannier import`: order files to the store."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from zoneinfo import ZoneInfo

import typer

from app.errors import BadInput, Conflict
from app.intake.options import DateOrder, FileOptions, Layout
from pannier.commands import file_options as shared
from pannier.terminal import JsonFlag, open_store, print_json, progress_bars, say

if TYPE_CHECKING:
    from app.intake.orders import Orders
    from app.store.database import Database


def import_orders(
    files: Annotated[list[Path], typer.Argument(help="Order files, or - for standard input.")],
    column: shared.Columns = None,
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
        bool, typer.Option("--replace", help="Let a stored id take another day, store or shopper.")
    ] = False,
    allow_synthetic: Annotated[
        bool, typer.Option("--allow-synthetic", help="Let generated baskets join real transactions.")
    ] = False,
    dry_run: shared.DryRun = False,
    as_json: JsonFlag = False,
) -> None:
    """Store the transactions of order files, each file whole or not at all.

    Roles for --column: transaction_id, shopper_id, time, store, till, item,
    name, category, quantity, price, line_total, status.
    """
    from app.intake.orders import read_orders
    from app.settings import load_settings

    firsts: dict[DateOrder, bool] = {"day": day_first, "month": month_first, "year": year_first}
    if sum(firsts.values()) > 1:
        raise BadInput("Give only one of --day-first, --month-first and --year-first.")
    if rejects is not None and (len(files) > 1 or rejects.resolve() == files[0].resolve()):
        raise BadInput("--rejects takes the rows of one imported file, and must be another file than that.")
    order = next((first for first, given in firsts.items() if given), None)
    columns = shared.parse_columns(column)
    options = FileOptions(encoding, sheet, separator, decimal, order, layout, columns, verbatim_ids)
    settings, database = load_settings(), None
    reports: list[dict[str, Any]] = []
    with ExitStack() as stack:
        if as_json:
            # Also after a refusal, since the files before it are stored.
            stack.callback(print_json, {"dry_run": dry_run, "files": reports})
        for file in files:
            with progress_bars() as progress:
                orders = read_orders(file, options, settings.timezone, rejects, progress)
            report = {"file": str(file)} | orders.account()
            if dry_run:
                report["sample"] = orders.sample()
            else:
                # Only now, so that a refused file leaves no empty store behind.
                database = database or stack.enter_context(open_store(settings, create=True))
                report |= _store(database, file, orders, settings.timezone, replace, allow_synthetic)
            del orders
            reports.append(report)
            if not as_json:
                _say_report(report, rejects)


def _store(
    database: "Database", file: Path, orders: "Orders", timezone: ZoneInfo, replace: bool, synthetic: bool
) -> dict[str, dict[str, int]]:
    from app.store.transactions import store_transactions

    try:
        with progress_bars() as progress:
            stored = store_transactions(
                database,
                orders.batches(progress),
                timezone=timezone,
                replace=replace,
                items=orders.items,
                allow_synthetic=synthetic,
            )
    except Conflict as error:
        raise Conflict(f"{file}: {error}") from error
    return stored.document()


def _say_report(report: dict[str, Any], rejects: Path | None) -> None:
    shared.say_reading(report["file"], report["columns"], report["notes"])
    if "sample" in report:
        fates = {"would be stored": report["lines"]}
    else:
        counts = {fate: report[fate] for fate in ("new", "unchanged", "replaced")}
        if report["erased"]["transactions"]:
            counts["set aside: the shopper was erased"] = report["erased"]
        fates = {f"{fate} (transactions: {n['transactions']:,})": n["lines"] for fate, n in counts.items()}
    if rejects is not None:
        fates[f"rejected, and written to {rejects}"] = report["rejected"]
    shared.say_rows(report["rows"], fates, report["set_aside"])
    say(
        "Transactions: {transactions:,} ({cancelled:,} cancelled). Shoppers: {shoppers:,}. Items: {items:,}. "
        "Lines returned: {return_lines:,}.".format_map(report)
    )
    if report["first_time"] is not None:
        say("From {first_time:%Y-%m-%d %H:%M} to {last_time:%Y-%m-%d %H:%M} UTC.".format_map(report))
    if "sample" in report:
        say("Nothing was stored. The first transactions:")
        for transaction in report["sample"]:
            _say_transaction(transaction)


def _say_transaction(transaction: dict[str, Any]) -> None:
    fields = [f"{role} {transaction[role]}" for role in ("shopper_id", "time", "store") if transaction[role]]
    say("  " + ", ".join([transaction["transaction_id"], *fields, *["cancelled"] * transaction["cancelled"]]))
    for line in transaction["items"]:
        price = "" if line["price"] is None else f" at {line['price']:.10g}"
        say(f"    {line['quantity']:.10g} x {line['item']}{price}")
    if more := transaction["lines"] - len(transaction["items"]):
        say(f"    and {more:,} more")
