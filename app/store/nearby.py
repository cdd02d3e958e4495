"""Reading the transactions whose ids Pannier derived, for a file with no order ids to be matched with."""

from collections.abc import Iterator, Sequence

import polars as pl
from sqlalchemy import Double, cast, false, func, select

from app.store.database import Database
from app.store.frames import read_frames
from app.store.receipts import as_time, unpack
from app.store.schema import transactions
from app.times import UNDATED

_ID_LENGTH = 20
_MARGIN_US = 2 * 86_400_000_000
"""A time may have lost its clock, or been read in another time zone."""
_t = transactions.c


def read_derived_lines(
    database: Database, times_us: pl.Series, pending: Sequence[pl.DataFrame]
) -> Iterator[pl.DataFrame]:
    """The lines of those that lie near these times, each with its `position` in the order of the files.

    `pending` has the changes of a dry run's earlier files. They count as stored.
    """
    first, last = times_us.to_frame().select(pl.first().min().alias("first"), pl.first().max()).row(0)
    near = _t.time_us == UNDATED if times_us.has_nulls() else false()
    if first is not None:
        near |= _t.time_us.between(first - _MARGIN_US, last + _MARGIN_US)
    query = select(
        *_t["transaction_id", "shopper_id", "store", "time_us", "lines"],
        func.coalesce(_t.position, cast(_t.arrival, Double)).label("position"),
    ).where(near, func.length(_t.transaction_id) == _ID_LENGTH)
    with database.snapshot() as connection:
        for receipts in read_frames(connection, query):
            yield _lines(receipts)
    for changes in pending:
        added = changes.filter(fate="new").with_columns(pl.col("position").fill_null(pl.col("arrival")))
        yield _lines(added.select(query.selected_columns.keys()))


def _lines(receipts: pl.DataFrame) -> pl.DataFrame:
    derived = receipts.filter(pl.col("transaction_id").str.contains(f"^[0-9a-f]{{{_ID_LENGTH}}}$"))
    return unpack(derived.with_columns(time=as_time("time_us")))
