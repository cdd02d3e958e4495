"""Rows of the small tables, `items`, `aliases` and `statuses`, changed so that an undo can take it back."""

from collections.abc import Iterable, Mapping
from operator import itemgetter
from typing import Any, NamedTuple

import orjson
from sqlalchemy import ColumnElement, Connection, Table, delete, select, true

from app.database import counters
from app.database.connection import is_in, upsert
from app.database.schema import items

Entry = dict[str, Any]
"""A row's values by column, without its key and its nulls."""


class Change(NamedTuple):
    """None stands for no row."""

    before: Entry | None
    after: Entry | None

    def fields(self) -> dict[str, tuple[Any, Any]]:
        """The old and new value of each that differs."""
        before, after = self.before or {}, self.after or {}
        values = {name: (before.get(name), after.get(name)) for name in before | after}
        return {name: (old, new) for name, (old, new) in values.items() if old != new}

    def reverted(self, now: Entry | None, changed_later: set[str]) -> Entry | None:
        """Field by field, so that a stock flag set since does not keep a wrong name in place."""
        if now is None:
            return self.before if self.after is None else None
        untouched = {name: old for name, (old, new) in self.fields().items() if now.get(name) == new}
        entry = without_nulls(now | {name: untouched[name] for name in untouched.keys() - changed_later})
        if now.get("listed") and not now.items() <= (self.after or {}).items():  # it was listed again since
            entry["listed"] = True
        return entry if entry or self.before is not None else None

    def remains(self, now: Entry | None, changed_later: set[str]) -> bool:
        """Whether any of it is still to be taken back."""
        if now is None or self.before is None:
            return now is not None or bool(changed_later)
        return any(now.get(name) != old or name in changed_later for name, (old, _) in self.fields().items())


Changes = dict[str, Change]
"""By the row's key."""


def encode(by_table: Mapping[str, Changes]) -> str:
    return orjson.dumps(by_table, default=tuple).decode()


def decode(text: str) -> dict[str, Changes]:
    tables = orjson.loads(text).items()
    return {table: {key: Change(*pair) for key, pair in changes.items()} for table, changes in tables}


def read_entries(connection: Connection, table: Table, keys: Iterable[str] | None = None) -> dict[str, Entry]:
    return select_entries(connection, table, true() if keys is None else is_in(connection, table.c[0], keys))


def select_entries(connection: Connection, table: Table, wanted: ColumnElement[bool]) -> dict[str, Entry]:
    columns = [column for column in table.c if column is not items.c.revision]
    names = [str(column.name) for column in columns[1:]]  # plain texts, as JSON needs
    query = select(*columns).where(wanted)
    return {
        key: without_nulls(dict(zip(names, values, strict=True)))
        for key, *values in connection.execute(query)
    }


def without_nulls(fields: Mapping[str, Any]) -> Entry:
    return {name: value for name, value in fields.items() if value is not None}


def changes_between(stored: Mapping[str, Entry], wanted: Mapping[str, Entry | None]) -> Changes:
    return {key: Change(stored.get(key), entry) for key, entry in wanted.items() if entry != stored.get(key)}


def write_changes(connection: Connection, table: Table, changes: Changes) -> None:
    """Items need `lock_catalogue` first. They get its revision, by which servers find them."""
    key_name, *names = table.c.keys()
    blank: Entry = dict.fromkeys(names)
    if table is items and changes:
        blank["revision"] = counters.current(connection, "catalogue")
    if rows := [{key_name: key} | blank | after for key, (_, after) in changes.items() if after is not None]:
        rows.sort(key=itemgetter(key_name))  # so that two writers cannot deadlock
        statement = upsert(connection, table)
        fields = {name: statement.excluded[name] for name in names}
        connection.execute(statement.on_conflict_do_update(index_elements=[key_name], set_=fields), rows)
    if removed := [key for key, (_, after) in changes.items() if after is None]:
        connection.execute(delete(table).where(is_in(connection, table.c[0], removed)))
        if table is items:
            counters.advance(connection, "deleted_items", len(removed))
