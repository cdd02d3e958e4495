"""What the commands that read a user's file share: their options, and their account of the file."""

from collections.abc import Mapping, Sequence
from typing import Annotated

import typer

from app.errors import BadInput
from app.intake.options import DecimalMark
from pannier.terminal import say

Encoding = Annotated[
    str | None, typer.Option(help="Text encoding, if it is not UTF-8, UTF-16 or Windows-1252.")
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
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show how the file is read, and store nothing.")]


def parse_columns(columns: Sequence[str] | None) -> dict[str, str]:
    told: dict[str, str] = {}
    for column in columns or ():
        role, equals, headers = column.partition("=")
        role = role.strip().lower()
        if not equals or role in told:
            raise BadInput(f"--column takes ROLE=HEADER, once for each role, as in item=SKU. Got {column!r}.")
        told[role] = headers.strip()
    return told


def say_reading(name: str, columns: Mapping[str, str], notes: Sequence[str]) -> None:
    say(f"{name} was read as")
    for role, header in columns.items():
        say(f"  {role:<15} {header}")
    for note in notes:
        say(f"  {note}")


def say_rows(rows: int, fates: Mapping[str, int], set_aside: Mapping[str, int]) -> None:
    """Account for every row."""
    say(f"{rows:,} rows" if rows != 1 else "1 row")
    for fate, count in (*fates.items(), *((f"set aside: {why}", count) for why, count in set_aside.items())):
        say(f"  {count:>11,} {fate}")
