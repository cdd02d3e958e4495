"""Counters, which schema.py describes. A write increments one last, so that its row is locked briefly."""

from typing import Literal, NamedTuple

from sqlalchemy import Connection, select, update

from app.database.connection import Database
from app.database.schema import counters

Counter = Literal[
    "transactions",
    "arrivals",
    "catalogue",
    "deleted_items",
    "rules",
    "jobs",
    "imports",
    "undos",
    "erasures",
    "wiped",
    "salt",
]


def current(connection: Connection, name: Counter) -> int:
    return int(connection.execute(select(counters.c.value).where(counters.c.name == name)).scalar_one())


def advance(connection: Connection, name: Counter, by: int = 1) -> None:
    connection.execute(update(counters).where(counters.c.name == name).values(value=counters.c.value + by))


class OrderChanges(NamedTuple):
    """How much has happened to the orders so far. A version records this as it stood when it read them."""

    transactions: int = 0
    erasures: int = 0
    undos: int = 0


def read_order_changes(database: Database) -> OrderChanges:
    values = {row.name: row.value for row in database.fetch(select(counters))}
    return OrderChanges(*(values[name] for name in OrderChanges._fields))
