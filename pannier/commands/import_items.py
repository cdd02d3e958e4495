"""`pannier import-items`: a product list to the catalogue."""

from pathlib import Path
from typing import Annotated

import typer

from app.intake.options import FileOptions, parse_columns
from pannier.commands import file_options as shared
from pannier.terminal import JsonFlag, open_import_store, print_json, print_rows, say


def import_items(
    file: Annotated[Path, typer.Argument(help="A product list, or - for standard input.")],
    column: shared.Columns = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
    separator: shared.Separator = None,
    decimal: shared.Decimal = None,
    verbatim_ids: shared.VerbatimIds = False,
    dry_run: shared.DryRun = False,
    as_json: JsonFlag = False,
) -> None:
    """Merge a product list into the catalogue.

    Roles for --column: item, product_id, name, category, price, available, recommendable.
    """
    from app.serving import importing
    from app.settings import load_settings

    columns = parse_columns(column)
    options = FileOptions(encoding, sheet, separator, decimal, columns=columns, verbatim_ids=verbatim_ids)
    with open_import_store(load_settings(), dry_run) as store:
        listed = importing.read_item_file(store.found, file, options)
        report = importing.import_items(store.get(), listed, str(file), dry_run)
    if as_json:
        print_json({"dry_run": dry_run} | report)
        return
    shared.say_reading(report)
    fates = {f"{'would be ' * dry_run}{fate}": report[fate] for fate in ("new", "unchanged", "changed")}
    shared.say_rows(report["rows"], fates, report["set_aside"])
    shared.say_non_goods(report)
    if dry_run:
        say("Nothing was stored. The first items:")
        print_rows(list(report["sample"][0]), (item.values() for item in report["sample"]))
    else:
        shared.say_undo(report)
