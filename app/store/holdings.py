"""Which stored transactions hold an item. No index knows, so each question reads them all."""

from collections.abc import Collection, Iterator
from typing import Any

import polars as pl
from sqlalchemy import Connection, Select, or_, select

from app.store.frames import read_frames
from app.store.receipts import line_start, unpack
from app.store.schema import transactions

_FEW = 10
"""For up to so many items the database's own search is quicker than fetching every row."""


def holding(
    connection: Connection, query: Select[*tuple[Any, ...]], items: Collection[str]
) -> Iterator[pl.DataFrame]:
    """The rows of `query` that hold any of the items."""
    if not items:
        return
    starts = list(map(line_start, items))
    if len(starts) <= _FEW:
        query = query.where(or_(*(transactions.c.lines.contains(start, autoescape=True) for start in starts)))
    for receipts in read_frames(connection, query):
        yield receipts.filter(pl.col("lines").str.contains_any(starts))


def held_items(connection: Connection, items: Collection[str]) -> set[str]:
    held = set[str]()
    for receipts in holding(connection, select(transactions.c.lines), items):
        held.update(unpack(receipts)["item"].unique())
    return held.intersection(items)
