"""Counts of the stored transactions, and lookups of a few of them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import orjson
from sqlalchemy import ColumnElement, func, select

from app.core.times import UNDATED, iso
from app.database.connection import AnyRow, Database, is_in
from app.database.schema import items, transactions

_t = transactions.c
_LAST_CHARACTER = "\U0010ffff"


class Totals(NamedTuple):
    transactions: int
    purchases: int
    shoppers: int
    items: int
    newest_us: int


def read_totals(database: Database) -> Totals:
    totals = select(
        func.count(),
        func.count().filter(_t.purchase != "[]"),
        func.count(_t.shopper_id.distinct()),
        select(func.count()).select_from(items).scalar_subquery(),
        func.coalesce(func.max(_t.time_us), UNDATED),
    )
    return Totals(*database.fetch(totals)[0])


def read_transaction(database: Database, transaction_id: str) -> dict[str, Any] | None:
    rows = database.fetch(select(transactions).where(_t.transaction_id == transaction_id))
    return _document(rows[0]) if rows else None


def read_shopper(
    database: Database, shopper_id: str, limit: int, offset: int
) -> tuple[int, list[dict[str, Any]]]:
    """How many transactions a shopper has, and a page of them, newest first."""
    theirs = _t.shopper_id == shopper_id
    newest_first = select(transactions).where(theirs).order_by(_t.time_us.desc(), _t.arrival.desc())
    [(total,)] = database.fetch(select(func.count()).where(theirs))
    return total, [_document(row) for row in database.fetch(newest_first.limit(limit).offset(offset))]


def has_transactions(database: Database) -> bool:
    return bool(database.fetch(select(_t.transaction_id).limit(1)))


def stored_times(database: Database, transaction_ids: Iterable[str]) -> dict[str, int]:
    with database.read() as connection:
        wanted = is_in(connection, _t.transaction_id, transaction_ids)
        rows = connection.execute(select(_t.transaction_id, _t.time_us).where(wanted))
        return {row.transaction_id: row.time_us for row in rows}


def _document(row: AnyRow) -> dict[str, Any]:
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


def find_shoppers(database: Database, prefix: str, limit: int, offset: int) -> list[dict[str, Any]]:
    """Those whose id starts so, by id. A range of ids uses the index, which LIKE would not."""

    def starts_with(text: str) -> ColumnElement[bool]:
        return (_t.shopper_id >= text) & (_t.shopper_id < text + _LAST_CHARACTER)

    wanted = starts_with(prefix)
    if prefix != prefix.lower():  # e-mail addresses are stored in lower case
        wanted |= starts_with(prefix.lower()) & _t.shopper_id.contains("@")
    query = select(_t.shopper_id, func.count(), func.max(_t.time_us)).where(wanted).group_by(_t.shopper_id)
    rows = database.fetch(query.order_by(_t.shopper_id).limit(limit).offset(offset))
    return [{"shopper_id": who, "transactions": count, "last_time": iso(last)} for who, count, last in rows]


def sample_purchases(database: Database, count: int) -> list[list[str]]:
    """The items of this many purchases drawn at random, or of all if there are no more."""
    drawn = select(_t.purchase).where(_t.purchase != "[]").order_by(func.random()).limit(count)
    return [orjson.loads(row.purchase) for row in database.fetch(drawn)]
