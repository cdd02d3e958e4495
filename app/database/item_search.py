"""Which stored transactions hold an item. No index knows, so each question reads them all."""

from collections.abc import Collection, Iterator

import polars as pl
from sqlalchemy import Connection, or_, select

from app.database.connection import AnySelect
from app.database.frames import read_frames
from app.database.receipts import line_start
from app.database.schema import transactions

_FEW = 10
"""For up to so many items the database's own search is quicker than fetching every row."""


def holding(connection: Connection, query: AnySelect, items: Collection[str]) -> Iterator[pl.DataFrame]:
    """The rows of `query` that hold any of the items."""
    if not items:
        return
    starts = list(map(line_start, items))
    for receipts in read_frames(connection, _narrowed(query, starts)):
        yield receipts.filter(pl.col("lines").str.contains_any(starts))


def held_items(connection: Connection, items: Collection[str]) -> set[str]:
    """It stops once all are found, and starts again when few enough are left for a quicker search."""
    missing = {line_start(item): item for item in items}
    while missing:
        enough = _FEW if len(missing) > _FEW else 0
        for receipts in read_frames(connection, _narrowed(select(transactions.c.lines), missing)):
            found = receipts["lines"].str.extract_many(list(missing)).explode(empty_as_null=False)
            for start in found.unique():
                del missing[start]
            if len(missing) <= enough:
                break
        else:
            break
    return set(items).difference(missing.values())


def _narrowed(query: AnySelect, starts: Collection[str]) -> AnySelect:
    if len(starts) > _FEW:
        return query
    return query.where(or_(*(transactions.c.lines.contains(start, autoescape=True) for start in starts)))
