"""Erasing shoppers, and keeping their old transactions from coming back with the next export."""

import time
import unicodedata
from collections.abc import Collection

import orjson
import polars as pl
from sqlalchemy import Connection, delete, select

from app.core.errors import Unavailable
from app.core.lines import normalise_shopper
from app.core.scratch import sweep_scratch
from app.database import counters
from app.database.checkpoint import checkpoint_erasures
from app.database.connection import Database, database_time, is_in, lock_transactions
from app.database.digests import digester, mark, marked
from app.database.items import forget_buyers
from app.database.platform_orders import forget_orders
from app.database.schema import erasures, transactions, undo_transactions

_MAX_WAIT_SECONDS = 20


def erase(
    database: Database, shoppers: Collection[str], orders: Collection[str] = (), *, wait: bool = True
) -> dict[str, int]:
    """Delete their transactions and count them. A shopper who is not stored yet is remembered as well.

    Unlisted items that nobody else bought go too, since a custom line may hold a name or an address.
    `orders` names transactions that go whatever their shopper is. A server need not `wait` until the bytes
    are wiped, since it sees to that every second.
    """
    counts = {normalise_shopper(unicodedata.normalize("NFC", text.strip())): 0 for text in shoppers}
    with database.write() as connection:
        lock_transactions(connection, alone=True)
        digest = digester(connection)
        now = database_time(connection)
        marks = {digest(shopper): now for shopper in counts}
        t, was = transactions.c, undo_transactions.c
        theirs = is_in(connection, t.shopper_id, counts) | is_in(connection, t.transaction_id, orders)
        # An earlier version of an order may have had another shopper, or none.
        versions = was.transaction_id.in_(select(t.transaction_id).where(theirs))
        copies = delete(undo_transactions).where(versions | is_in(connection, was.shopper_id, counts))
        receipts = list(connection.scalars(copies.returning(was.lines)))
        returned = t["shopper_id", "transaction_id", "time_us", "lines"]
        deleted = connection.execute(delete(transactions).where(theirs).returning(*returned))
        ids = []
        for shopper, transaction_id, time_us, lines in deleted:
            receipts.append(lines)
            ids.append(transaction_id)
            if shopper not in counts:
                continue
            counts[shopper] += 1
            marks[digest(shopper)] = max(marks[digest(shopper)], time_us)
            marks[digest(shopper, transaction_id)] = now  # a retry that gives no time would count as new
        mark(connection, marks)
        forget_orders(connection, ids, for_good=True)
        bought = {line["item"] for lines in receipts for line in orjson.loads(lines)}
        forget_buyers(connection, [*counts, *orders], bought)
        counters.advance(connection, "erasures")
        counters.advance(connection, "transactions", len(ids))
    sweep_scratch()
    if wait:
        _await_checkpoint(database, len(ids))
    return counts


def _await_checkpoint(database: Database, deleted: int) -> None:
    deadline = time.monotonic() + min(database.lock_timeout, _MAX_WAIT_SECONDS)
    while not checkpoint_erasures(database):
        if time.monotonic() > deadline:
            raise Unavailable(
                f"{deleted:,} transactions are deleted, but a long read or write, such as an export, "
                "keeps their bytes in SQLite's files. A running server or the next command wipes them once "
                "it has ended. Repeat the erasure to confirm that."
            )
        time.sleep(0.1)


def erased_ids(connection: Connection, receipts: pl.DataFrame) -> list[str]:
    """Those of the receipts, with shoppers as their source spells them, that must not be stored again.

    The first release took its digests of e-mail addresses as they were spelled, so both forms are tried.
    """
    if not connection.execute(select(erasures).limit(1)).first():
        return []
    digest = digester(connection)
    spellings = receipts["shopper_id"].drop_nulls().unique()
    forms = {digest(form): form for spelling in spellings for form in _forms(spelling)}
    until = {forms[key]: until_us for key, until_us in marked(connection, forms).items()}
    concerned = [spelling for spelling in spellings if not until.keys().isdisjoint(_forms(spelling))]
    theirs = receipts.filter(pl.col("shopper_id").is_in(concerned))
    candidates = {
        digest(form, transaction_id): (transaction_id, time_us <= until[form])
        for spelling, transaction_id, time_us in theirs["shopper_id", "transaction_id", "time_us"].rows()
        for form in _forms(spelling) & until.keys()
    }
    known = marked(connection, candidates)
    return [transaction_id for key, (transaction_id, is_old) in candidates.items() if is_old or key in known]


def _forms(spelling: str) -> set[str]:
    return {spelling, normalise_shopper(spelling)}
