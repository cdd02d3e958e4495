"""Erasing shoppers, and keeping their old transactions from coming back with the next export."""

import hashlib
from collections.abc import Callable, Collection

from sqlalchemy import Connection, delete, select

from app.store import counters
from app.store.database import Database, among, store_time, take_turn, upsert
from app.store.schema import erasures, transactions
from app.store.staging import incoming


def erase(database: Database, shoppers: Collection[str]) -> dict[str, int]:
    """Delete their transactions and count them. A shopper who is not stored yet is remembered as well."""
    with database.write() as connection:
        take_turn(connection, "erasure")
        digest, now, t = _digester(connection), store_time(connection), transactions.c
        removal = delete(transactions).where(among(connection, t.shopper_id, shoppers))
        counts, marks = dict.fromkeys(shoppers, 0), {digest(shopper): now for shopper in shoppers}
        for shopper, transaction_id, time_us in connection.execute(
            removal.returning(t.shopper_id, t.transaction_id, t.time_us)
        ):
            counts[shopper] += 1
            marks[digest(shopper)] = max(marks[digest(shopper)], time_us)
            marks[digest(shopper, transaction_id)] = now  # a retry that gives no time would count as new
        statement = upsert(connection, erasures)
        later = statement.excluded.until_us
        connection.execute(
            statement.on_conflict_do_update(
                index_elements=["digest"], set_={"until_us": later}, where=later > erasures.c.until_us
            ),
            [{"digest": key, "until_us": until_us} for key, until_us in marks.items()],
        )
    if database.file:
        with database.read() as connection:  # the write-ahead log still holds the old pages
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
    return counts


def set_aside_erased(connection: Connection) -> tuple[int, int]:
    """Drop from the staged receipts what was erased, and count those receipts and their lines."""
    take_turn(connection, "erasure", shared=True)
    if not connection.execute(select(erasures).limit(1)).first():
        return 0, 0
    digest, new = _digester(connection), incoming.c
    shoppers = {
        digest(s): s
        for s in connection.scalars(select(new.shopper_id).where(new.shopper_id.is_not(None)).distinct())
    }
    until = {shoppers[key]: until_us for key, until_us in _marked(connection, shoppers).items()}
    columns = select(new.shopper_id, new.transaction_id, new.time_us, new.line_count)
    theirs = {
        digest(*row[:2]): row
        for row in connection.execute(columns.where(among(connection, new.shopper_id, until)))
    }
    known = _marked(connection, theirs)
    gone = [row for key, row in theirs.items() if key in known or row.time_us <= until[row.shopper_id]]
    connection.execute(
        delete(incoming).where(among(connection, new.transaction_id, (row.transaction_id for row in gone)))
    )
    return len(gone), sum(row.line_count for row in gone)


def _marked(connection: Connection, digests: Collection[str]) -> dict[str, int]:
    rows = connection.execute(select(erasures).where(among(connection, erasures.c.digest, digests)))
    return {row.digest: row.until_us for row in rows}


def _digester(connection: Connection) -> Callable[..., str]:
    salt = counters.current(connection, "salt").to_bytes(8)
    return lambda *texts: hashlib.blake2b("\0".join(texts).encode(), digest_size=16, key=salt).hexdigest()
