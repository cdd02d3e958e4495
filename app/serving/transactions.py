"""Transactions that arrive one request at a time."""

import re
from collections import Counter
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import polars as pl
from pydantic import Discriminator, Field, Tag

from app.core import limits
from app.core.errors import BadInput, Conflict
from app.core.lines import LINES, Status
from app.core.times import UNDATED, now_us, parse_time
from app.database.comparison import Counts, IncomingTransactions, ReusedId
from app.database.connection import Database
from app.database.queries import stored_times
from app.database.transactions import store_transactions
from app.importer.vocabulary import GUESTS
from app.serving.fields import Amount, Id, StrictModel, Time


class Line(StrictModel):
    item: Id
    quantity: Amount = Field(1, description="Negative for a return.")
    price: Amount | None = Field(None, description="Of one unit. Negative for a discount.")


def _form(value: Any) -> str:
    return "line" if isinstance(value, dict | Line) else "item"


class Transaction(StrictModel):
    transaction_id: Id
    shopper_id: Id | None = None
    time: Time | None = Field(None, description="Now unless given, or the stored time on a retry.")
    store: Id | None = None
    cancelled: bool | None = Field(
        None, description="True cancels it, and false takes a cancellation back. It overrules `status`."
    )
    status: Status | None = Field(None, description="A sale unless given, or the stored status on a retry.")
    updated_at: Time | None = Field(
        None, description="When the shop last changed it. The newer version wins."
    )
    items: list[
        Annotated[Annotated[Id, Tag("item")] | Annotated[Line, Tag("line")], Discriminator(_form)]
    ] = Field(min_length=1, max_length=10_000, fail_fast=True)


class TransactionsRequest(StrictModel):
    transactions: list[Transaction] = Field(min_length=1, max_length=10_000, fail_fast=True)
    replace: bool = Field(False, description="Overrule stored transactions that these contradict.")


def post(database: Database, timezone: ZoneInfo, body: TransactionsRequest) -> Counts:
    transaction_id, count = Counter(entry.transaction_id for entry in body.transactions).most_common(1)[0]
    if count > 1:
        raise BadInput(
            f"Transaction {transaction_id!r} is given {count} times. Send each once, with all its items."
        )
    timeless = [entry.transaction_id for entry in body.transactions if entry.time is None]
    stored = stored_times(database, timeless) if timeless else {}
    now = now_us()
    rows = []
    for entry in body.transactions:
        time_us, updated_us = (_time(entry, text, timezone) for text in (entry.time, entry.updated_at))
        time_us = stored.get(entry.transaction_id, now) if time_us is None else time_us
        header = (
            entry.transaction_id,
            _shopper(entry),
            None if time_us == UNDATED else time_us,
            entry.store,
            _status(entry),
            updated_us,
        )
        for line in entry.items:
            sold = (line, 1.0, None) if isinstance(line, str) else (line.item, line.quantity, line.price)
            rows.append((*header, *sold, entry.cancelled is False))
    schema = pl.Schema({**LINES, "time": pl.Int64(), "updated_at": pl.Int64(), "reinstate": pl.Boolean()})
    lines = pl.DataFrame(rows, schema, orient="row").cast(LINES)
    try:
        return store_transactions(
            database, IncomingTransactions(lambda: [lines], timezone, replace=body.replace)
        ).counts
    except ReusedId as reuse:
        raise Conflict(
            f"{reuse.cause} Nothing was stored. If tills reuse receipt numbers, put the store and date in "
            'transaction_id. If this is a correction, send "replace": true.'
        ) from None


def _time(entry: Transaction, text: str | None, timezone: ZoneInfo) -> int | None:
    if text is None:
        return None
    time_us = parse_time(text, timezone)
    if time_us > now_us() + limits.FUTURE.total_seconds() * 1e6:
        raise BadInput(
            f"Transaction {entry.transaction_id!r} is dated {text}, more than a day in the future. "
            "Check the sender's clock."
        )
    return time_us


def _shopper(entry: Transaction) -> str | None:
    """As in a JSON file, `guest` and the like are no shopper, but shoppers may be numbered from 0."""
    shopper = entry.shopper_id
    return None if shopper is None or (shopper != "0" and re.fullmatch(GUESTS, shopper, re.I)) else shopper


def _status(entry: Transaction) -> Status | None:
    if entry.cancelled is None or (entry.cancelled and entry.status == "unpaid"):
        return entry.status
    return "cancelled" if entry.cancelled else "sale"
