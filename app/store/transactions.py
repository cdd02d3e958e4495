"""Writing transactions: all or nothing, and the same id counts once."""

from collections.abc import Mapping
from typing import NamedTuple

import polars as pl
from sqlalchemy import Connection, Table, delete

from app.errors import Conflict
from app.lines import Status
from app.store import counters
from app.store.comparison import Comparison, Counts, Source
from app.store.database import Database, take_writers_turn
from app.store.entries import Changes, changes_between, read_entries, write_changes
from app.store.imports import new_write_id, record_import
from app.store.items import note_items
from app.store.schema import aliases, statuses, transactions, undo_transactions
from app.store.staging import Overtaken, Staging


class Outcome(NamedTuple):
    counts: Counts
    import_id: int | None = None
    refusal: Conflict | None = None
    """In a preview, what storing would raise."""


def store_transactions(database: Database, source: Source) -> Outcome:
    """Merges without a lock. If another write gets between, it merges once more, and others wait."""
    try:
        return _store(database, source, alone=False)
    except Overtaken:
        return _store(database, source, alone=True)


def preview_transactions(database: Database, source: Source, pending: list[pl.DataFrame] | None) -> Outcome:
    """What storing would do. The changes are added to `pending`, for the preview of a further file."""
    comparison = Comparison(database, source, pending or ())
    changes = [rows for rows in comparison.changes() if pending is not None]
    refusal = comparison.refusal()
    if pending is not None and refusal is None:
        pending += changes
    return Outcome(comparison.counts, refusal=refusal)


def delete_transaction(database: Database, transaction_id: str) -> bool:
    with database.write() as connection:
        take_writers_turn(connection, alone=False)
        removal = delete(transactions).where(transactions.c.transaction_id == transaction_id)
        found = connection.execute(removal).rowcount > 0
        connection.execute(
            delete(undo_transactions).where(undo_transactions.c.transaction_id == transaction_id)
        )
        counters.advance(connection, "transactions", int(found))
    return found


def read_statuses(database: Database) -> dict[str, Status]:
    with database.read() as connection:
        return {words: entry["meaning"] for words, entry in read_entries(connection, statuses).items()}


def _store(database: Database, source: Source, *, alone: bool) -> Outcome:
    write_id, import_id = new_write_id(), None
    with database.snapshot() as connection:

        def lock() -> None:
            database.lock_for_writing(connection)
            take_writers_turn(connection, alone=alone)

        if alone:
            lock()
        comparison, staging = Comparison(database, source), Staging(connection)
        for rows in comparison.changes():
            staging.add(rows)
        if refusal := comparison.refusal():
            raise refusal
        if not alone:
            lock()
        if counters.current(connection, "erasures") != comparison.erasures:
            raise Overtaken

        staging.write(write_id, undoable=source.file is not None)
        fates = comparison.counts.transactions()
        entries = {"items": note_items(connection, comparison.sold, source.items, source.renames)}
        if source.file is not None:
            entries["statuses"] = _remember(connection, statuses, source.statuses)
            entries["aliases"] = _remember(connection, aliases, source.aliases)
            written = staging.new + staging.changed
            import_id = record_import(connection, write_id, "orders", source.file, fates, written, entries)
        counters.advance(connection, "transactions", sum(fates.values()))
    return Outcome(comparison.counts, import_id)


def _remember(connection: Connection, table: Table, told: Mapping[str, str]) -> Changes:
    """For a table of keys and one value each."""
    wanted = {key: {str(table.c[1].name): value} for key, value in told.items()}
    changes = changes_between(read_entries(connection, table, told), wanted)
    write_changes(connection, table, changes)
    return changes
