"""Short ways to write transactions in tests."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import polars as pl

from app.lines import LINES
from app.store.transactions import store_transactions


def receipt(transaction_id, *lines, shopper=None, time=None, store=None, cancelled=False):
    """A line is an item, or a tuple of item, quantity and price."""
    moment = datetime.fromisoformat(time).replace(tzinfo=UTC) if time else None
    head = (transaction_id, shopper, moment, store, cancelled)
    return [(*head, *((line, 1, None) if isinstance(line, str) else line)) for line in lines]


def frame(*receipts):
    return pl.DataFrame([row for rows in receipts for row in rows], LINES, orient="row")


def put(database, *receipts, timezone="UTC", **options):
    return store_transactions(database, [frame(*receipts)], timezone=ZoneInfo(timezone), **options)
