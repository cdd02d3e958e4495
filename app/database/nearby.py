"""Reading the stored transactions that a file may repeat under other ids, where either side had none."""

from collections.abc import Iterator, Sequence

import polars as pl
from sqlalchemy import Double, cast, false, func, select

from app.core.times import UNDATED
from app.database.connection import Database
from app.database.frames import read_frames
from app.database.receipts import as_time, unpack
from app.database.schema import transactions

_DERIVED_LENGTH = 20
_MARGIN_US = 2 * 86_400_000_000
"""A time may have lost its clock, or been read in another time zone."""
_t = transactions.c


def read_nearby_lines(
    database: Database, times_us: pl.Series, has_ids: bool, pending: Sequence[pl.DataFrame]
) -> Iterator[pl.DataFrame]:
    """The lines of those near a file's times, with their `position` and whether their id was `derived`.

    `pending` has the changes of a dry run's earlier files. They count as stored.
    """
    first, last = times_us.to_frame().select(pl.first().min().alias("first"), pl.first().max()).row(0)
    dated = false() if first is None else _t.time_us.between(first - _MARGIN_US, last + _MARGIN_US)
    undated = _t.time_us == UNDATED if times_us.has_nulls() else false()
    maybe_derived = func.length(_t.transaction_id) == _DERIVED_LENGTH
    query = select(
        *_t["transaction_id", "shopper_id", "store", "time_us", "lines"],
        func.coalesce(_t.position, cast(_t.arrival, Double)).label("position"),
    ).where(dated & maybe_derived if has_ids else dated | (undated & maybe_derived))
    with database.snapshot() as connection:
        for receipts in read_frames(connection, query):
            yield _lines(receipts, has_ids)
    for changes in pending:
        added = changes.filter(result="new").with_columns(pl.col("position").fill_null(pl.col("arrival")))
        yield _lines(added.select(query.selected_columns.keys()), has_ids)


def _lines(receipts: pl.DataFrame, has_ids: bool) -> pl.DataFrame:
    derived = pl.col("transaction_id").str.contains(f"^[0-9a-f]{{{_DERIVED_LENGTH}}}$")
    receipts = receipts.with_columns(time=as_time("time_us"), derived=derived)
    dated = pl.col("time").is_not_null()
    return unpack(receipts.filter(derived & dated if has_ids else derived | dated))
