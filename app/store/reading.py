"""Reading transactions: in bulk for training and export, or a few by id."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import orjson
import polars as pl
from sqlalchemy import ColumnElement, Row, func, select

from app.ledger import Sales
from app.store.coding import sales_of_receipts
from app.store.database import Database, among
from app.store.frames import read_frames
from app.store.receipts import as_time, net, unpack
from app.store.schema import items, transactions
from app.times import FOREVER, UNDATED, iso

_t = transactions.c
_OLDEST_FIRST = select(
    *_t["transaction_id", "shopper_id", "time_us", "store", "cancelled", "status"],
    *_t["lines", "spend", "returned", "units"],
).order_by(_t.time_us, _t.arrival)


class Totals(NamedTuple):
    transactions: int
    purchases: int
    shoppers: int
    items: int
    clock_us: int


def read_sales(database: Database, since_us: int = UNDATED, until_us: int = FOREVER) -> Sales:
    return sales_of_receipts(_receipts(database, _t.time_us.between(since_us, until_us)))


def exported_lines(database: Database, returns: bool) -> Iterator[pl.DataFrame]:
    """A row per transaction and item, oldest first, in at least one batch."""
    time = as_time("time_us")
    status = pl.when("cancelled").then(pl.col("status").fill_null("cancelled")).otherwise(pl.lit("completed"))
    for receipts in _receipts(database):
        heads = receipts.select("transaction_id", "shopper_id", time.alias("time"), "store", status=status)
        lines = net(unpack(receipts.select("transaction_id", "cancelled", "lines")), "transaction_id")
        rows = lines.join(heads, "transaction_id", "left", maintain_order="left")
        columns = ["transaction_id", "shopper_id", "time", "store", "item", "quantity", "price"]
        yield rows.select(*columns, "status") if returns else rows.filter("purchased").select(columns)


def read_totals(database: Database) -> Totals:
    totals = select(
        func.count(),
        func.count().filter(_t.purchase != "[]"),
        func.count(_t.shopper_id.distinct()),
        select(func.count()).select_from(items).scalar_subquery(),
        func.coalesce(func.max(_t.time_us), UNDATED),
    )
    with database.read() as connection:
        return Totals(*connection.execute(totals).one())


def read_transaction(database: Database, transaction_id: str) -> dict[str, Any] | None:
    with database.read() as connection:
        row = connection.execute(select(transactions).where(_t.transaction_id == transaction_id)).first()
    return _document(row) if row else None


def read_shopper(
    database: Database, shopper_id: str, limit: int, offset: int
) -> tuple[int, list[dict[str, Any]]]:
    """How many transactions a shopper has, and a page of them, newest first."""
    theirs = _t.shopper_id == shopper_id
    page = (
        select(transactions)
        .where(theirs)
        .order_by(_t.time_us.desc(), _t.arrival.desc())
        .limit(limit)
        .offset(offset)
    )
    with database.read() as connection:
        total = connection.execute(select(func.count()).where(theirs)).scalar_one()
        return total, [_document(row) for row in connection.execute(page)]


def has_transactions(database: Database) -> bool:
    with database.read() as connection:
        return connection.execute(select(_t.transaction_id).limit(1)).first() is not None


def stored_times(database: Database, transaction_ids: Iterable[str]) -> dict[str, int]:
    with database.read() as connection:
        wanted = among(connection, _t.transaction_id, transaction_ids)
        return {
            row[0]: row[1] for row in connection.execute(select(_t.transaction_id, _t.time_us).where(wanted))
        }


def _document(row: Row[Any]) -> dict[str, Any]:
    return {
        "transaction_id": row.transaction_id,
        "shopper_id": row.shopper_id,
        "time": iso(row.time_us),
        "store": row.store,
        "cancelled": row.cancelled,
        "status": row.status or ("cancelled" if row.cancelled else "sale"),
        "updated_at": None if row.updated_us is None else iso(row.updated_us),
        "items": orjson.loads(row.lines),
    }


def _receipts(database: Database, *conditions: ColumnElement[bool]) -> Iterator[pl.DataFrame]:
    with database.snapshot() as connection:
        yield from read_frames(connection, _OLDEST_FIRST.where(*conditions))
