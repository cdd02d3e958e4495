"""`pannier import`: order files to the database."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from app.core.errors import BadInput, for_command_line
from app.importer.options import DateOrder, Layout
from pannier.commands import file_options as shared
from pannier.terminal import JsonFlag, echo, open_import_database, print_json, progress_bars

_RESULTS = {
    "new": "new",
    "unchanged": "unchanged",
    "replaced": "replaced",
    "outdated": "outdated: the database has a later state",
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
    from app.core.settings import load_settings
    from app.serving import importing

    firsts: dict[DateOrder, bool] = {"day": day_first, "month": month_first, "year": year_first}
    if sum(firsts.values()) > 1:
        raise BadInput("Give only one of --day-first, --month-first and --year-first.")
    if rejects is not None and (len(files) > 1 or rejects.resolve() == files[0].resolve()):
        raise BadInput("--rejects takes the rows of one imported file, and must be another file than that.")
    request = importing.ImportRequest.model_construct(
        dry_run=dry_run,
        column=column or [],
        status=status or [],
        layout=layout,
        date_order=next((first for first, given in firsts.items() if given), None),
        decimal=decimal,
        separator=separator,
        encoding=encoding,
        sheet=sheet,
        verbatim_ids=verbatim_ids,
        replace=replace,
        allow_synthetic=allow_synthetic,
    )
    settings = load_settings()
    pending = importing.Pending() if dry_run and len(files) > 1 else None
    reports: list[dict[str, Any]] = []
    with ExitStack() as stack:
        if as_json:
            # Also after a refusal, since the files before it are stored.
            stack.callback(print_json, {"dry_run": dry_run, "files": reports})
        database = stack.enter_context(open_import_database(settings, dry_run))
        for file in files:
            request.name, timezone = str(file), settings.timezone
            with progress_bars() as progress:
                orders = importing.read_order_file(
                    database.existing, file, request, timezone, rejects, progress
                )
                report = importing.import_orders(
                    database.get_or_create(), orders, request, timezone, pending, progress
                )
            del orders
            report |= report.pop("stored")
            report["notes"] = list(map(for_command_line, report["notes"]))
            report["refusal"] = report["refusal"] and for_command_line(report["refusal"])
            if not dry_run:
                del report["sample"]  # this output may end in a log
            reports.append(report)
            if not as_json:
                _echo_report(report, rejects)


def _echo_report(report: dict[str, Any], rejects: Path | None) -> None:
    shared.echo_columns(report)
    dry_run = report["import_id"] is None
    results = {}
    for result, words in _RESULTS.items():
        transactions = report[result]["transactions"]
        lines = report[result]["lines"]
        if transactions or result in ("new", "unchanged", "replaced"):
            results[f"{'would be ' * dry_run}{words} (transactions: {transactions:,})"] = lines
    if rejects is not None:
        results[f"rejected, and written to {rejects}"] = report["rejected"]
    shared.echo_rows(report["rows"], results, report["set_aside"])
    if report["lost"]["lines"]:
        lost = "{lines:,} purchased lines (transactions: {transactions:,})".format_map(report["lost"])
        echo(f"Stored orders {'would lose' if dry_run else 'lost'} {lost}.")
    echo(
        "Transactions: {transactions:,} ({cancelled:,} cancelled, {unpaid:,} unpaid). "
        "Shoppers: {shoppers:,}. Items: {items:,}. Lines returned: {return_lines:,}.".format_map(report)
    )
    if report["first_time"] is not None:
        echo("From {first_time:%Y-%m-%d %H:%M} to {last_time:%Y-%m-%d %H:%M} UTC.".format_map(report))
    shared.echo_non_goods(report)
    if not dry_run:
        shared.echo_undo(report)
        return
    echo("Nothing was stored. The first transactions:")
    for transaction in report["sample"]:
        _echo_transaction(transaction)
    if report["refusal"]:
        echo(f"The import would be refused. {report['refusal']}")


def _echo_transaction(transaction: dict[str, Any]) -> None:
    fields = [f"{role} {transaction[role]}" for role in ("shopper_id", "time", "store") if transaction[role]]
    if transaction["status"] != "sale":
        fields.append(transaction["status"])
    echo("  " + ", ".join([transaction["transaction_id"], *fields]))
    for line in transaction["items"]:
        price = "" if line["price"] is None else f" at {line['price']:.10g}"
        name = "" if line["name"] in (None, line["item"]) else f": {line['name']}"
        echo(f"    {line['quantity']:.10g} x {line['item']}{price}{name}")
    if more := transaction["lines"] - len(transaction["items"]):
        echo(f"    and {more:,} more")
