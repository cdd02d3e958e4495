"""Writing transactions: all or nothing, and the same id counts once."""

from collections.abc import Mapping
from typing import NamedTuple

import polars as pl
from sqlalchemy import Connection, Table, delete

from app.core.errors import Conflict
from app.core.lines import Status
from app.database import counters, platform_orders
from app.database.comparison import Comparison, Counts, IncomingTransactions
from app.database.connection import Database, lock_transactions
from app.database.imports import new_write_id, record_import
from app.database.items import note_items
from app.database.row_changes import Changes, changes_between, read_entries, write_changes
from app.database.schema import aliases, export_columns, statuses, transactions, undo_transactions
from app.database.staging import ConcurrentWrite, Staging


class Outcome(NamedTuple):
    counts: Counts
    import_id: int | None = None
    refusal: Conflict | None = None
    """In a preview, what storing would raise."""


def store_transactions(database: Database, source: IncomingTransactions) -> Outcome:
    """Merges without a lock. If another write gets between, it merges once more, and others wait."""
    try:
        return _store(database, source, alone=False)
    except ConcurrentWrite:
        return _store(database, source, alone=True)


def preview_transactions(
    database: Database, source: IncomingTransactions, pending: list[pl.DataFrame] | None
) -> Outcome:
    """What storing would do. The changes are added to `pending`, for the preview of a further file."""
    comparison = Comparison(database, source, pending or ())
    changes = [rows for rows in comparison.changes() if pending is not None]
    refusal = comparison.refusal()
    if pending is not None and refusal is None:
        pending += changes
    return Outcome(comparison.counts, refusal=refusal)


def delete_transaction(database: Database, transaction_id: str) -> bool:
    with database.write() as connection:
        lock_transactions(connection, alone=False)
        return _delete(connection, transaction_id)


def delete_platform_order(database: Database, platform: str, order_id: str, number: str | None) -> None:
    """Neither a late webhook nor an old export brings it back, even if it was not stored yet.

    `number` is the id that it may be stored under, if it has come only in an export without the order's id.
    """
    with database.write() as connection:
        lock_transactions(connection, alone=False)
        transaction_id, number = platform_orders.locate(connection, platform, order_id, number)
        platform_orders.bar(connection, [(platform, order_id, number)], for_good=False)
        if transaction_id is not None:
            _delete(connection, transaction_id)


def _delete(connection: Connection, transaction_id: str) -> bool:
    removal = delete(transactions).where(transactions.c.transaction_id == transaction_id)
    found = connection.execute(removal).rowcount > 0
    connection.execute(delete(undo_transactions).where(undo_transactions.c.transaction_id == transaction_id))
    platform_orders.forget_orders(connection, [transaction_id], for_good=False)
    counters.advance(connection, "transactions", int(found))
    return found


def read_statuses(database: Database) -> dict[str, Status]:
    with database.read() as connection:
        return {words: entry["meaning"] for words, entry in read_entries(connection, statuses).items()}


def read_export_columns(database: Database, platform: str) -> dict[str, str]:
    """By role."""
    with database.read() as connection:
        stored = ((key.split(), entry) for key, entry in read_entries(connection, export_columns).items())
        return {role: entry["header"] for (owner, role), entry in stored if owner == platform}


def _store(database: Database, source: IncomingTransactions, *, alone: bool) -> Outcome:
    write_id, import_id = new_write_id(), None
    with database.snapshot() as connection:

        def lock() -> None:
            database.lock_for_writing(connection)
            lock_transactions(connection, alone=alone)

        if alone:
            lock()
        comparison = Comparison(database, source)
        staging = Staging(connection)
        for rows in comparison.changes():
            staging.add(rows)
        if refusal := comparison.refusal():
            raise refusal
        if not alone:
            lock()
        if counters.current(connection, "erasures") != comparison.erasures:
            raise ConcurrentWrite

        staging.write(write_id, undoable=source.file is not None)
        results = comparison.counts.transactions()
        entries = {"items": note_items(connection, comparison.sold, source.items, source.renames)}
        written = staging.new + staging.changed
        if source.platform:
            platform_orders.record(connection, source.platform)
            entries["export_columns"] = _remember(connection, export_columns, source.platform.columns)
        if source.file is not None:
            entries["statuses"] = _remember(connection, statuses, source.statuses)
            entries["aliases"] = _remember(connection, aliases, source.aliases)
            import_id = record_import(connection, write_id, "orders", source.file, results, written, entries)
        counters.advance(connection, "transactions", written)
        counters.advance(connection, "arrivals", sum(results.values()))
    return Outcome(comparison.counts, import_id)


def _remember(connection: Connection, table: Table, told: Mapping[str, str]) -> Changes:
    """For a table of keys and one value each."""
    wanted = {key: {str(table.c[1].name): value} for key, value in told.items()}
    changes = changes_between(read_entries(connection, table, told), wanted)
    write_changes(connection, table, changes)
    return changes
