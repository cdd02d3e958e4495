"""Counters, which schema.py describes. A write increments one last, so that its row is locked briefly."""

from typing import Literal

from sqlalchemy import Connection, select, update

from app.database.schema import counters

Counter = Literal["transactions", "catalogue", "jobs", "imports", "erasures", "wiped", "salt"]


def current(connection: Connection, name: Counter) -> int:
    return int(connection.execute(select(counters.c.value).where(counters.c.name == name)).scalar_one())


def advance(connection: Connection, name: Counter, by: int = 1) -> None:
    connection.execute(update(counters).where(counters.c.name == name).values(value=counters.c.value + by))
