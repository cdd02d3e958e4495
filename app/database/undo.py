"""Putting back what an import changed."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, delete, select, update

from app.core.errors import NotFound
from app.database import counters, row_changes
from app.database.connection import AnyRow, Database, lock_transactions
from app.database.frames import read_frames
from app.database.imports import KEPT, KEPT_FOR, import_document, undoable
from app.database.item_search import held_items
from app.database.items import lock_catalogue, note_items
from app.database.platform_orders import forget_missing_orders
from app.database.receipts import unpack
from app.database.row_changes import Change, Changes, changes_between, read_entries, write_changes
from app.database.schema import CHANGEABLE, imports, items, metadata, transactions, undo_transactions

_IDS_SHOWN = 20
_i, _t, _was = imports.c, transactions.c, undo_transactions.c


def undo_import(database: Database, import_id: int | None) -> dict[str, Any]:
    """Undo this import, or else the newest. Whatever has changed again since is left, and reported."""
    with database.write() as connection:
        lock_transactions(connection, alone=True)
        lock_catalogue(connection)
        chosen = _choose(connection, import_id)
        connection.execute(update(imports).where(_i.import_id == chosen.import_id).values(undone=True))
        returning = _recorded_items(connection, chosen.write_id)
        removed, restored = _revert_transactions(connection, chosen.write_id)
        left_ids = _changed_since(connection, chosen.write_id)
        reverted, left_items = _revert_entries(connection, chosen)
        # What an earlier undo had to leave, because this import had changed it again, is now free to go.
        earlier = select(imports).where(_i.undone, _i.import_id < chosen.import_id)
        for undone in connection.execute(earlier.order_by(_i.import_id.desc())).all():
            returning |= _recorded_items(connection, undone.write_id)
            _revert_transactions(connection, undone.write_id)
            _revert_entries(connection, undone)
        forget_missing_orders(connection)
        # Items may have been deleted while no order held them.
        deleted = returning - read_entries(connection, items, returning).keys()
        note_items(connection, held_items(connection, deleted), None, {})
        counters.advance(connection, "transactions", removed + restored)
        counters.advance(connection, "undos")
    return {
        "undone": import_document(chosen),
        "transactions": {
            "removed": removed,
            "restored": restored,
            "left": max(chosen.written - removed - restored, 0),
            "left_ids": left_ids,
        },
        "items": {
            "removed": sum(after is None for _, after in reverted.values()),
            "restored": sum(after is not None for _, after in reverted.values()),
            "left": len(left_items),
            "left_ids": sorted(left_items)[:_IDS_SHOWN],
        },
    }


def _choose(connection: Connection, import_id: int | None) -> AnyRow:
    query = select(imports).where(undoable(connection)).order_by(_i.import_id.desc()).limit(1)
    if import_id is not None:
        query = query.where(_i.import_id == import_id)
    if chosen := connection.execute(query).first():
        return chosen
    which = "There is no import to undo" if import_id is None else f"Import {import_id} cannot be undone"
    raise NotFound(
        f"{which}. An import can be undone once, within {KEPT_FOR.days} days, "
        f"while it is among the newest {KEPT}. `pannier imports list` shows those."
    )


def _revert_transactions(connection: Connection, write_id: int) -> tuple[int, int]:
    """How many were removed, and how many restored."""
    untouched = _t.written_by == write_id
    removed = connection.execute(delete(transactions).where(untouched, _t.created_by == write_id)).rowcount
    recorded = (_was.write_id == write_id) & (_was.transaction_id == _t.transaction_id) & untouched
    restoring = update(transactions).where(recorded).values({name: _was[name] for name in CHANGEABLE})
    return removed, connection.execute(restoring).rowcount


def _recorded_items(connection: Connection, write_id: int) -> set[str]:
    records = read_frames(connection, select(_was.lines).where(_was.write_id == write_id))
    return {item for receipts in records for item in unpack(receipts)["item"].unique()}


def _changed_since(connection: Connection, write_id: int) -> list[str]:
    """Some of those that an undo has just left."""
    recorded = select(_was.transaction_id).where(
        _was.write_id == write_id,
        _was.transaction_id == _t.transaction_id,
        _was.written_by.is_distinct_from(_t.written_by),
    )
    query = select(_t.transaction_id).where((_t.created_by == write_id) | recorded.exists())
    return sorted(connection.scalars(query.limit(_IDS_SHOWN)))


def _revert_entries(connection: Connection, record: AnyRow) -> tuple[Changes, Changes]:
    """The changes that this made to items, and those of the import that it could not take back in full."""
    made: dict[str, Changes] = {}
    left: dict[str, Changes] = {}
    recorded = row_changes.decode(record.entries)
    later = _changed_by_later_imports(connection, record.import_id)
    for name, changes in recorded.items():
        table = metadata.tables[name]
        stored = read_entries(connection, table, changes)
        wanted = {key: change.reverted(stored.get(key), later[name, key]) for key, change in changes.items()}
        if table is items:
            doomed = [item for item, entry in wanted.items() if entry is None and item in stored]
            wanted |= {item: {} for item in held_items(connection, doomed)}
        made[name] = changes_between(stored, wanted)
        write_changes(connection, table, made[name])
        left[name] = {key: one for key, one in changes.items() if one.remains(wanted[key], later[name, key])}
    # The undo of a later import may bring a removed item back for a while.
    added = {item: Change(None, {}) for item, change in recorded["items"].items() if change.before is None}
    remaining = row_changes.encode(left | {"items": added | left["items"]})
    connection.execute(update(imports).where(_i.import_id == record.import_id).values(entries=remaining))
    return made["items"], left["items"]


def _changed_by_later_imports(connection: Connection, import_id: int) -> Mapping[tuple[str, str], set[str]]:
    """The fields, by table and key. Their values cannot tell, since two changes may cancel out."""
    fields = defaultdict[tuple[str, str], set[str]](set)
    for entries in connection.scalars(select(_i.entries).where(_i.import_id > import_id, ~_i.undone)).all():
        for name, changes in row_changes.decode(entries).items():
            for key, change in changes.items():
                fields[name, key].update(change.fields())
    return fields
