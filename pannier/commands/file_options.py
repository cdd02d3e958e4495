"""What the commands that read a user's file share: their options, and their account of the file."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from app.importer.options import DecimalMark
from pannier.terminal import echo

Encoding = Annotated[
    str | None, typer.Option(help="Text encoding, such as cp1252, if the one found is wrong.")
]
Sheet = Annotated[str | None, typer.Option(help="The worksheet to read, if several hold data.")]
Separator = Annotated[str | None, typer.Option(help="What parts the cells: a character, tab or space.")]
Decimal = Annotated[DecimalMark | None, typer.Option(help="The decimal mark, if 1.234 could be either.")]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="ROLE=HEADER",
        help="Which column holds what. HEADER+HEADER joins several, and ROLE= alone reads none.",
    ),
]
VerbatimIds = Annotated[
    bool, typer.Option("--verbatim-ids", help="Keep ids such as 17.0, 1E+12 or guest as they stand.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what the import would do, and store nothing.")]
_ITEMS_SHOWN = 50


def echo_columns(report: Mapping[str, Any]) -> None:
    echo(
        f"{report['file']} was read as" + (f" an export of {report['profile']}" if report["profile"] else "")
    )
    for role, header in report["columns"].items():
        echo(f"  {role:<15} {header}")
    for note in report["notes"]:
        echo(f"  {note}")


def echo_non_goods(report: Mapping[str, Any]) -> None:
    if not (found := report["non_goods"]):
        return
    echo(f"These items look like no goods, so they are not recommendable until you say so: {len(found):,}.")
    for item, name in (entry.values() for entry in found[:_ITEMS_SHOWN]):
        echo(f"  {item}" if name in (None, item) else f"  {item}: {name}")
    if len(found) > _ITEMS_SHOWN:
        echo(f"  and {len(found) - _ITEMS_SHOWN:,} more, which --json lists")


def echo_undo(report: Mapping[str, Any]) -> None:
    echo(f"This is import {report['import_id']}. `pannier imports undo {report['import_id']}` takes it back.")


def echo_rows(rows: int, results: Mapping[str, int], set_aside: Mapping[str, int]) -> None:
    """Account for every row."""
    echo(f"{rows:,} rows" if rows != 1 else "1 row")
    for result, count in (
        *results.items(),
        *((f"set aside: {why}", count) for why, count in set_aside.items()),
    ):
        echo(f"  {count:>11,} {result}")
