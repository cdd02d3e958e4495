"""`pannier import-items`: a product list to the catalogue."""

from pathlib import Path
from typing import Annotated

import typer

from app.core.errors import for_command_line
from app.importer.options import FileOptions, parse_columns
from pannier.commands import file_options as shared
from pannier.terminal import JsonFlag, echo, open_import_database, print_json, print_rows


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

    Roles for --column: item, product_id, name, category, price, available, recommendable,
    group (the product that variants share), tags, cost, url, image.
    """
    from app.core.settings import load_settings
    from app.serving import importing

    columns = parse_columns(column)
    options = FileOptions(encoding, sheet, separator, decimal, columns=columns, verbatim_ids=verbatim_ids)
    with open_import_database(load_settings(), dry_run) as database:
        products = importing.read_item_file(database.existing, file, options)
        report = importing.import_items(database.get_or_create(), products, str(file), dry_run)
    report["notes"] = list(map(for_command_line, report["notes"]))
    if as_json:
        print_json({"dry_run": dry_run} | report)
        return
    shared.echo_columns(report)
    results = {
        f"{'would be ' * dry_run}{result}": report[result] for result in ("new", "unchanged", "changed")
    }
    shared.echo_rows(report["rows"], results, report["set_aside"])
    shared.echo_non_goods(report)
    if dry_run:
        echo("Nothing was stored. The first items:")
        print_rows(list(report["sample"][0]), (map(_shown, item.values()) for item in report["sample"]))
    else:
        shared.echo_undo(report)


def _shown(value: object) -> object:
    return " | ".join(value) if isinstance(value, list) else value
