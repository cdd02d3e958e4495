"""The catalogue."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl
from sqlalchemy import Connection, select

from app.catalogue import Item
from app.store import counters
from app.store.database import Database, among, upsert
from app.store.schema import items as table

_FIELDS = Item._fields


def merge_items(database: Database, items: pl.DataFrame) -> int:
    """Set the fields that the frame has, for distinct items. A null leaves the stored value alone."""
    set_items(
        database, ({k: v for k, v in row.items() if v is not None} for row in items.iter_rows(named=True))
    )
    return len(items)


def set_items(database: Database, changes: Iterable[Mapping[str, Any]]) -> None:
    """Each change has an `item` and the fields to set; None clears one. Later changes win."""
    merged: dict[str, dict[str, Any]] = {}
    for change in changes:
        merged.setdefault(change["item"], {}).update(change)
    with database.write() as connection:
        _lock(connection)
        stored = _stored(connection, merged)
        _write(connection, stored, {item: stored.get(item, _blank(item)) | merged[item] for item in merged})


def note_items(connection: Connection, sold: Iterable[str], described: pl.DataFrame | None) -> None:
    """Record the items of incoming transactions, and fill what the catalogue lacks from their lines."""
    given = {item: _blank(item) for item in sold}
    for row in described.iter_rows(named=True) if described is not None else ():
        given[row["item"]] = _blank(row["item"]) | row

    def filled(stored: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
        known = {item: {k: v for k, v in row.items() if v is not None} for item, row in stored.items()}
        return {item: row | known.get(item, {}) for item, row in given.items()}

    stored = _stored(connection, given)
    if filled(stored) != stored:  # most writes bring nothing new, and need not queue for the lock
        _lock(connection)
        stored = _stored(connection, given)
        _write(connection, stored, filled(stored))


def read_catalogue(database: Database) -> dict[str, Item]:
    with database.read() as connection:
        rows = connection.execute(select(table).order_by(table.c.item))
        return {
            item: Item(name, category, price, available is not False, recommendable is not False)
            for item, name, category, price, available, recommendable in rows
        }


def _lock(connection: Connection) -> None:
    """Changes to the catalogue take turns on its counter, which also tells replicas to read it again."""
    counters.advance(connection, "catalogue")


def _blank(item: str) -> dict[str, Any]:
    return {"item": item} | dict.fromkeys(_FIELDS)


def _stored(connection: Connection, items: Iterable[str]) -> dict[str, dict[str, Any]]:
    rows = connection.execute(select(table).where(among(connection, table.c.item, items)))
    return {row["item"]: dict(row) for row in rows.mappings()}


def _write(connection: Connection, stored: Mapping[str, Any], wanted: Mapping[str, dict[str, Any]]) -> None:
    if rows := [row for item, row in wanted.items() if row != stored.get(item)]:
        statement = upsert(connection, table)
        fields = {name: statement.excluded[name] for name in _FIELDS}
        connection.execute(statement.on_conflict_do_update(index_elements=["item"], set_=fields), rows)
