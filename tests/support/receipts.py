"""Short ways to write transactions in tests."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import polars as pl

from app.core.lines import LINES
from app.database.comparison import IncomingTransactions
from app.database.transactions import store_transactions


def receipt(transaction_id, *lines, shopper=None, time=None, store=None, status=None, updated=None):
    """A line is an item, or a tuple of item, quantity and price."""
    time, updated = (text and datetime.fromisoformat(text).replace(tzinfo=UTC) for text in (time, updated))
    head = (transaction_id, shopper, time, store, status, updated)
    return [(*head, *((line, 1, None) if isinstance(line, str) else line)) for line in lines]


def frame(*receipts):
    return pl.DataFrame([row for rows in receipts for row in rows], LINES, orient="row")


def put(database, *receipts, timezone="UTC", **options):
    """As a post does, or as an import does if `file` is given."""
    source = IncomingTransactions(lambda: [frame(*receipts)], ZoneInfo(timezone), **options)
    return store_transactions(database, source).counts
