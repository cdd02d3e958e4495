"""Writing transactions: all or nothing, and the same id counts once."""

from collections.abc import Iterable
from typing import NamedTuple
from zoneinfo import ZoneInfo

import polars as pl
from sqlalchemy import Connection, delete, false, func, or_, select, true, update

from app.errors import Conflict
from app.lines import SYNTHETIC_PREFIX
from app.store import counters
from app.store.database import Database, is_sqlite, upsert
from app.store.erasure import set_aside_erased
from app.store.items import note_items
from app.store.receipts import pack
from app.store.schema import transactions
from app.store.staging import incoming, stage, unstage
from app.times import iso

_GIVEN = ("shopper_id", "time_us", "store", "cancelled", "lines")
_same_id = incoming.c.transaction_id == transactions.c.transaction_id
_changed = or_(*(transactions.c[name].is_distinct_from(incoming.c[name]) for name in _GIVEN))


class Count(NamedTuple):
    transactions: int = 0
    lines: int = 0


class Stored(NamedTuple):
    new: Count = Count()
    unchanged: Count = Count()
    replaced: Count = Count()
    erased: Count = Count()
    """Not stored, since their shopper was erased after them."""

    def document(self) -> dict[str, dict[str, int]]:
        return {fate: count._asdict() for fate, count in self._asdict().items()}


class ReusedId(Conflict):
    def __init__(self, cause: str) -> None:
        self.cause = cause
        super().__init__(
            f"{cause} Nothing was stored. If tills reuse receipt numbers, make the id unique, as in "
            "--column transaction_id=Store+Date+Receipt. If these are corrections, add --replace."
        )


def store_transactions(
    database: Database,
    batches: Iterable[pl.DataFrame],
    *,
    timezone: ZoneInfo,
    replace: bool = False,
    items: pl.DataFrame | None = None,
    allow_synthetic: bool = False,
) -> Stored:
    """Each batch is `LINES` of whole transactions, and no id is in two batches.

    The fields in `items` fill gaps in the catalogue; they never overwrite what the shop listed.
    """
    with database.read() as connection:
        first_arrival = counters.current(connection, "transactions")
    with database.snapshot() as connection:
        incoming.create(connection)
        count, synthetic, sold = 0, False, set[str]()
        for lines in batches:
            if lines.is_empty():
                continue
            receipts = pack(lines)
            stage(connection, receipts, first_arrival + count, timezone)
            count += len(receipts)
            synthetic |= receipts["transaction_id"].str.starts_with(SYNTHETIC_PREFIX).any()
            sold.update(lines["item"].unique())
        if not is_sqlite(connection):
            connection.exec_driver_sql("ANALYZE incoming")

        database.lock_for_writing(connection)
        erased = Count(*set_aside_erased(connection))
        stored = _compare(connection)._replace(erased=erased)
        if _insert_or_lock(connection) < count - erased.transactions:
            if not replace:
                _refuse_reused_ids(connection)
            _replace_changed(connection)
        if synthetic and not allow_synthetic:
            _refuse_mixing(connection)
        note_items(connection, sold, items)
        unstage(connection, count)
        counters.advance(connection, "transactions", count)
    return stored


def delete_transaction(database: Database, transaction_id: str) -> bool:
    with database.write() as connection:
        removal = delete(transactions).where(transactions.c.transaction_id == transaction_id)
        return connection.execute(removal).rowcount > 0


def _compare(connection: Connection) -> Stored:
    new = transactions.c.transaction_id.is_(None)
    states = {"new": new, "replaced": ~new & _changed, "unchanged": ~new & ~_changed}
    # Filters, since grouping would sort every row.
    sums = (func.count(), func.sum(incoming.c.line_count))
    totals = select(*(func.coalesce(total.filter(state), 0) for state in states.values() for total in sums))
    found = map(int, connection.execute(totals.outerjoin_from(incoming, transactions, _same_id)).one())
    return Stored(**{name: Count(next(found), next(found)) for name in states})


def _insert_or_lock(connection: Connection) -> int:
    """Insert the new receipts and count them. The others' stored rows are locked, but not yet changed."""
    names = transactions.columns.keys()
    rows = select(*(incoming.c[name] for name in names)).where(true())
    if not is_sqlite(connection):  # two writers then lock shared rows in the same order, and cannot deadlock
        rows = rows.order_by(incoming.c.transaction_id)
    statement = (
        upsert(connection, transactions)
        .from_select(names, rows)
        .on_conflict_do_update(index_elements=["transaction_id"], set_={"arrival": 0}, where=false())
    )
    return connection.execute(statement, execution_options={"preserve_rowcount": True}).rowcount


def _replace_changed(connection: Connection) -> None:
    kept = ("transaction_id", "arrival")
    changes = {column.name: incoming.c[column.name] for column in transactions.c if column.name not in kept}
    connection.execute(update(transactions).where(_same_id, _changed).values(changes))


def _refuse_reused_ids(connection: Connection) -> None:
    old, new = transactions.c, incoming.c
    other_day = ~old.time_us.between(new.day_first, new.day_last)
    other_store, other_shopper = (old[name].is_distinct_from(new[name]) for name in ("store", "shopper_id"))
    reused = (
        select(func.count().over(), old.transaction_id, other_day, other_store, old.time_us, new.time_us)
        .where(_same_id, other_day | other_store | other_shopper)
        .order_by(new.arrival)
        .limit(1)
    )
    if row := connection.execute(reused).first():
        count, transaction_id, day_differs, store_differs, stored_us, given_us = row
        what = "store" if store_differs else "shopper"
        if day_differs:
            what = f"day ({iso(stored_us) or 'no time'}, now {iso(given_us) or 'no time'})"
        others = f", and {count - 1:,} more ids conflict too" if count > 1 else ""
        raise ReusedId(f"Transaction {transaction_id!r} is already stored with another {what}{others}.")


def _refuse_mixing(connection: Connection) -> None:
    real = func.substr(transactions.c.transaction_id, 1, len(SYNTHETIC_PREFIX)) != SYNTHETIC_PREFIX
    if connection.execute(select(transactions.c.transaction_id).where(real).limit(1)).first():
        raise Conflict(
            f"Ids that begin with {SYNTHETIC_PREFIX!r} mark generated baskets, which would be mixed with "
            "real transactions and trained on. Nothing was stored. Use another PANNIER_HOME for them, or "
            "import them with --allow-synthetic."
        )
