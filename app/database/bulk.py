"""Reading all transactions in bulk: as the arrays that trainers take, or as lines to export."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl
from sqlalchemy import ColumnElement, func, select

from app.core.arrays import Ints, offsets
from app.core.baskets import Baskets, TrainingData
from app.core.lines import LINES
from app.core.times import FOREVER, UNDATED, as_days
from app.database.connection import Database
from app.database.frames import read_frames
from app.database.receipts import as_time, net, pack, unpack
from app.database.schema import transactions

_t = transactions.c
_PRIME = 2**31 - 1
_OLDEST_FIRST = select(
    *_t["transaction_id", "shopper_id", "time_us", "store", "cancelled", "status"],
    *_t["lines", "spend", "returned", "units"],
).order_by(_t.time_us, _t.arrival)


def read_training_data(database: Database, since_us: int = UNDATED, until_us: int = FOREVER) -> TrainingData:
    return training_data_from_rows(_receipts(database, _t.time_us.between(since_us, until_us)))


def time_of_newest(database: Database, count: int, since_us: int, until_us: int) -> int | None:
    """The time from which on there are that many transactions, if there are."""
    newest_first = (
        select(_t.time_us).where(_t.time_us.between(since_us, until_us)).order_by(_t.time_us.desc())
    )
    rows = database.fetch(newest_first.offset(count - 1).limit(1))
    return int(rows[0].time_us) if rows else None


def read_checksum(database: Database, since_us: int, until_us: int) -> list[int]:
    """The number of transactions in this span, and a sum that any write to one of them changes."""
    sums = select(func.count(), func.coalesce(func.sum(_t.written_by % _PRIME), 0))
    return list(map(int, database.fetch(sums.where(_t.time_us.between(since_us, until_us)))[0]))


def exported_lines(database: Database, returns: bool) -> Iterator[pl.DataFrame]:
    """A row per transaction and item, oldest first, in at least one batch."""
    time = as_time("time_us")
    status = pl.when("cancelled").then(pl.col("status").fill_null("cancelled")).otherwise(pl.lit("completed"))
    for receipts in _receipts(database):
        headers = receipts.select("transaction_id", "shopper_id", time.alias("time"), "store", status=status)
        lines = net(unpack(receipts.select("transaction_id", "cancelled", "lines")), "transaction_id")
        rows = lines.join(headers, "transaction_id", "left", maintain_order="left")
        columns = ["transaction_id", "shopper_id", "time", "store", "item", "quantity", "price"]
        yield rows.select(*columns, "status") if returns else rows.filter("purchased").select(columns)


def _receipts(database: Database, *conditions: ColumnElement[bool]) -> Iterator[pl.DataFrame]:
    with database.snapshot() as connection:
        yield from read_frames(connection, _OLDEST_FIRST.where(*conditions))


def training_data_from_rows(batches: Iterable[pl.DataFrame]) -> TrainingData:
    """Takes at least one batch, oldest first. Only one batch's text is held at a time."""
    headers, bought, count = [], [], 0
    for batch in batches:
        batch = batch.filter(~pl.col("cancelled")).with_row_index("entry", count)
        count += len(batch)
        headers.append(batch.select("time_us", "shopper_id", "store", "spend", "returned", "units"))
        purchased = net(unpack(batch.select("entry", "cancelled", "lines")), "entry").filter("purchased")
        amounts = pl.col("quantity", "price").cast(pl.Float32)
        bought.append(purchased.select("entry", pl.col("item").cast(pl.Categorical), amounts))
    header = pl.concat(headers)
    lines = pl.concat(bought)
    items, item_codes = _coded(lines["item"])
    stores, store_codes = _coded(header["store"])
    baskets = Baskets(
        day=as_days(header["time_us"].to_numpy()),
        shopper=_coded(header["shopper_id"])[1],
        store=store_codes,
        spend=header["spend"].to_numpy(writable=True),
        returned=header["returned"].to_numpy(writable=True),
        units=header["units"].to_numpy(writable=True),
        starts=offsets(np.bincount(lines["entry"].to_numpy(), minlength=count)),
        items=item_codes,
    )
    quantities, prices = (lines[name].to_numpy(writable=True) for name in ("quantity", "price"))
    return TrainingData(baskets, items, stores, quantities, prices)


def training_data_from_lines(lines: pl.DataFrame) -> TrainingData:
    """What training would read after these lines were stored. Only `transaction_id` and `item` are needed."""
    defaults = {"quantity": 1}
    complete = lines.with_columns(
        (pl.col(name) if name in lines.columns else pl.lit(defaults.get(name))).cast(kind).alias(name)
        for name, kind in LINES.items()
    )
    return training_data_from_rows([pack(complete).sort("time_us", maintain_order=True)])


def _coded(texts: pl.Series) -> tuple[list[str], Ints]:
    names = texts.drop_nulls().unique().cast(pl.String).sort()
    codes = texts.cast(pl.Enum(names)).to_physical().cast(pl.Int32).fill_null(-1)
    return names.to_list(), codes.to_numpy(writable=True)
