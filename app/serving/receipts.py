"""Transactions that arrive one request at a time."""

from collections import Counter
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import polars as pl
from pydantic import Discriminator, Field, Tag

from app import limits
from app.errors import BadInput, Conflict
from app.fields import Amount, Document, Id, Time
from app.lines import LINES
from app.store.database import Database
from app.store.reading import stored_times
from app.store.transactions import ReusedId, Stored, store_transactions
from app.times import UNDATED, now_us, parse_time


class Line(Document):
    item: Id
    quantity: Amount = Field(1, description="Negative for a return.")
    price: Amount | None = Field(None, description="Of one unit. Negative for a discount.")


def _form(value: Any) -> str:
    return "line" if isinstance(value, dict | Line) else "item"


class Transaction(Document):
    transaction_id: Id
    shopper_id: Id | None = None
    time: Time | None = Field(None, description="Now unless given, or the stored time on a retry.")
    store: Id | None = None
    cancelled: bool = False
    items: list[
        Annotated[Annotated[Id, Tag("item")] | Annotated[Line, Tag("line")], Discriminator(_form)]
    ] = Field(min_length=1, max_length=10_000, fail_fast=True)


class Posting(Document):
    transactions: list[Transaction] = Field(min_length=1, max_length=10_000, fail_fast=True)
    replace: bool = Field(False, description="Also replace those stored with another day, store or shopper.")


def post(database: Database, timezone: ZoneInfo, posting: Posting) -> Stored:
    transaction_id, count = Counter(entry.transaction_id for entry in posting.transactions).most_common(1)[0]
    if count > 1:
        raise BadInput(
            f"Transaction {transaction_id!r} is given {count} times. Send each once, with all its items."
        )
    timeless = [entry.transaction_id for entry in posting.transactions if entry.time is None]
    stored, now = stored_times(database, timeless) if timeless else {}, now_us()
    rows = []
    for entry in posting.transactions:
        time_us = (
            stored.get(entry.transaction_id, now) if entry.time is None else parse_time(entry.time, timezone)
        )
        if time_us > now + limits.FUTURE.total_seconds() * 1e6:
            raise BadInput(
                f"Transaction {entry.transaction_id!r} is dated {entry.time}, more than a day in the future. "
                "Check the sender's clock."
            )
        head = (
            entry.transaction_id,
            entry.shopper_id,
            None if time_us == UNDATED else time_us,
            entry.store,
            entry.cancelled,
        )
        for line in entry.items:
            rows.append(
                (*head, line, 1.0, None)
                if isinstance(line, str)
                else (*head, line.item, line.quantity, line.price)
            )
    lines = pl.DataFrame(rows, {**LINES, "time": pl.Int64}, orient="row").cast(LINES)
    try:
        return store_transactions(database, [lines], timezone=timezone, replace=posting.replace)
    except ReusedId as reuse:
        raise Conflict(
            f"{reuse.cause} Nothing was stored. If tills reuse receipt numbers, put the store and date in "
            'transaction_id. If this is a correction, send "replace": true.'
        ) from None
