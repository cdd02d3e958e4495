"""What every file format is brought to: numbered rows of cells."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import polars as pl

Record = tuple[int, list[str]]
"""Where a row begins in the file, and its cells."""

COLUMNS = 5_000
"""The most that a file may have."""
BLOCK_ROWS = 50_000


class RowSource(Protocol):
    name: str
    """Of the worksheet; otherwise empty."""
    unit: str
    """What its rows are called: "line", "row" or "record"."""
    point: bool
    """Whether the format suggests that 1.234 has a decimal point."""
    keyed: bool
    """Whether the format names its columns. The names are then the first record."""
    nested: bool
    """Whether each line was one basket, now spread over a row per item."""
    verbatim: bool
    """Whether Pannier wrote its ids."""
    remarks: list[str]
    """What the user should know about how it was opened."""

    def records(self) -> Iterator[Record]:
        """Every row as text, one at a time."""

    def blocks(self, header: Record, wanted: Sequence[int]) -> Iterator[pl.DataFrame]:
        """The rows below the header, with the wanted columns named by their positions, and three more.

        `line` numbers the rows, `short` marks those with too few cells, and `fault` says what is broken.
        """
