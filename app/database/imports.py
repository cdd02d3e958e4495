"""The log of imports, with what it takes to undo each."""

import secrets
from collections.abc import Mapping, Set
from datetime import timedelta
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from app.core.times import iso_seconds
from app.database import counters, row_changes
from app.database.connection import AnyRow, Database, database_time
from app.database.item_names import without_names_of
from app.database.row_changes import Change, Changes
from app.database.schema import imports, undo_transactions

KEPT = 20
KEPT_FOR = timedelta(days=30)

_SHOWN = imports.c["import_id", "kind", "file", "created_us", "counts"]
_i = imports.c


def new_write_id() -> int:
    return secrets.randbits(62)


def record_import(
    connection: Connection,
    write_id: int,
    kind: Literal["orders", "items"],
    file: str,
    counts: Mapping[str, int],
    written: int,
    entries: Mapping[str, Changes],
) -> int:
    """Returns the import's number. Imports that can no longer be undone are forgotten."""
    counters.advance(connection, "imports")
    import_id = counters.current(connection, "imports")
    connection.execute(
        insert(imports).values(
            import_id=import_id,
            write_id=write_id,
            kind=kind,
            file=file.encode(errors="replace").decode().replace("\0", ""),  # a path need not be text
            created_us=database_time(connection),
            undone=False,
            counts=dict(counts),
            written=written,
            entries=row_changes.encode(entries),
        )
    )
    newest = select(_i.import_id).where(undoable(connection)).order_by(_i.import_id.desc()).limit(KEPT)
    expired = _i.import_id < min(connection.scalars(newest))
    if forgotten := connection.scalars(delete(imports).where(expired).returning(_i.write_id)).all():
        connection.execute(delete(undo_transactions).where(undo_transactions.c.write_id.in_(forgotten)))
    return import_id


def forget_items(connection: Connection, items: Set[str], digests: Set[str]) -> None:
    """Take these items, their aliases and these buyers' names out of what an undo would put back."""
    for import_id in connection.scalars(select(_i.import_id)).all():
        this = _i.import_id == import_id
        entries = row_changes.decode(connection.execute(select(_i.entries).where(this)).scalar_one())
        aliases = {
            alias
            for alias, change in entries.get("aliases", {}).items()
            if any(entry and entry["item"] in items for entry in change)
        }
        dropped = {"items": items | aliases, "aliases": aliases}
        kept = {
            table: {
                key: Change(*(without_names_of(digests, entry) for entry in change))
                for key, change in changes.items()
                if key not in dropped.get(table, ())
            }
            for table, changes in entries.items()
        }
        if kept != entries:
            connection.execute(update(imports).where(this).values(entries=row_changes.encode(kept)))


def undoable(connection: Connection) -> ColumnElement[bool]:
    return ~_i.undone & (_i.created_us > database_time(connection) - KEPT_FOR // timedelta(microseconds=1))


def read_imports(database: Database) -> list[dict[str, Any]]:
    """Those that can still be undone, newest first."""
    with database.read() as connection:
        query = select(*_SHOWN).where(undoable(connection)).order_by(_i.import_id.desc())
        return list(map(import_document, connection.execute(query)))


def import_document(row: AnyRow) -> dict[str, Any]:
    created = iso_seconds(row.created_us)
    return {"id": row.import_id, "kind": row.kind, "file": row.file, "created": created, "counts": row.counts}
