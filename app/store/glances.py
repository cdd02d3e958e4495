"""Quick looks at the store, for those who browse it."""

import json
from typing import Any

from sqlalchemy import ColumnElement, func, select

from app.store.database import Database
from app.store.schema import transactions
from app.times import iso

_t = transactions.c
_LAST_CHARACTER = "\U0010ffff"


def find_shoppers(database: Database, prefix: str, limit: int, offset: int) -> list[dict[str, Any]]:
    """Those whose id starts so, by id. A range of ids uses the index, which LIKE would not."""

    def starts_with(text: str) -> ColumnElement[bool]:
        return (_t.shopper_id >= text) & (_t.shopper_id < text + _LAST_CHARACTER)

    wanted = starts_with(prefix)
    if prefix != prefix.lower():  # e-mail addresses are stored in lower case
        wanted |= starts_with(prefix.lower()) & _t.shopper_id.contains("@")
    page = (
        select(_t.shopper_id, func.count(), func.max(_t.time_us))
        .where(wanted)
        .group_by(_t.shopper_id)
        .order_by(_t.shopper_id)
        .limit(limit)
        .offset(offset)
    )
    with database.read() as connection:
        return [
            {"shopper_id": shopper, "transactions": count, "last_time": iso(time_us)}
            for shopper, count, time_us in connection.execute(page)
        ]


def sample_purchases(database: Database, count: int) -> list[list[str]]:
    """The items of this many purchases drawn at random, or of all if there are no more."""
    drawn = select(_t.purchase).where(_t.purchase != "[]").order_by(func.random()).limit(count)
    with database.read() as connection:
        return [json.loads(items) for items in connection.scalars(drawn)]
