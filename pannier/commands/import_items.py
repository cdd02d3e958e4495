"""`pannier import-items`: a product list to the catalogue."""

from pathlib import Path
from typing import Annotated

import typer

from app.intake.options import FileOptions
from pannier.commands import file_options as shared
from pannier.terminal import JsonFlag, open_store, print_json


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

    Roles for --column: item, name, category, price, available, recommendable.
    """
    from app.intake.items import read_items
    from app.settings import load_settings
    from app.store.items import merge_items

    columns = shared.parse_columns(column)
    options = FileOptions(encoding, sheet, separator, decimal, columns=columns, verbatim_ids=verbatim_ids)
    listed = read_items(file, options)
    if not dry_run:
        with open_store(load_settings(), create=True) as database:
            merge_items(database, listed.items)
    if as_json:
        print_json({"file": str(file), "dry_run": dry_run} | vars(listed) | {"items": listed.items.height})
    else:
        shared.say_reading(str(file), listed.columns, listed.notes)
        fate = "would be merged" if dry_run else "merged into the catalogue"
        shared.say_rows(listed.rows, {fate: listed.items.height}, listed.set_aside)
