"""Receipts wait in a temporary table, so that the write lock is held only while they are moved."""

import io
from typing import Any

import polars as pl
import sqlalchemy as sa
from sqlalchemy import BigInteger, Connection, exc, insert, select, update

from app.database.connection import is_sqlite, upsert
from app.database.schema import CHANGEABLE, transactions, undo_transactions

_QUICK_TO_WIPE = 10_000

# Here `written_by` is that of the stored row which the receipt was merged with.
_staged = sa.Table(
    "staged",
    sa.MetaData(),
    *(sa.Column(column.name, column.type) for column in transactions.c if column.name != "created_by"),
    prefixes=["TEMPORARY"],
)


class ConcurrentWrite(Exception):
    """Another write has changed what the staged receipts were merged with."""


class Staging:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.new = self.changed = 0
        _staged.create(connection)

    def add(self, receipts: pl.DataFrame) -> None:
        """Takes what `merge` gives."""
        if receipts.is_empty():
            return
        new = int((receipts["result"] == "new").sum())
        self.new = self.new + new
        self.changed = self.changed + len(receipts) - new
        rows = receipts.select(_staged.c.keys())
        if is_sqlite(self._connection):
            statement = f"INSERT INTO staged VALUES ({', '.join('?' * rows.width)})"
            self._connection.exec_driver_sql(statement, rows.rows())
        else:
            _copy(self._connection, rows)

    def write(self, write_id: int, *, undoable: bool) -> None:
        """Move the receipts into the database, which must be locked for writing, and drop the table."""
        connection = self._connection
        if not is_sqlite(connection):
            connection.exec_driver_sql("ANALYZE staged")
        if (self.new or not is_sqlite(connection)) and self._insert_or_lock(write_id) != self.new:
            raise ConcurrentWrite
        if self.changed:
            stored, staged = transactions.c, _staged.c
            as_merged = stored.written_by.is_not_distinct_from(staged.written_by)
            pairs = (stored.transaction_id == staged.transaction_id) & as_merged
            if undoable:
                names = ["transaction_id", *CHANGEABLE]
                before = select(sa.literal(write_id, BigInteger), *(stored[name] for name in names)).where(
                    pairs
                )
                connection.execute(insert(undo_transactions).from_select(["write_id", *names], before))
            changes = {name: staged[name] for name in CHANGEABLE} | {"written_by": write_id}
            if connection.execute(update(transactions).where(pairs).values(changes)).rowcount != self.changed:
                raise ConcurrentWrite
        # SQLite would write a dropped table twice more to wipe it, but discards it with its connection.
        if is_sqlite(connection) and self.new + self.changed > _QUICK_TO_WIPE:
            connection.detach()
        else:
            _staged.drop(connection)

    def _insert_or_lock(self, write_id: int) -> int:
        """Insert the new receipts and count them. The others' stored rows are locked, but not yet changed."""
        values = dict(_staged.c.items()) | dict.fromkeys(
            ("created_by", "written_by"), sa.literal(write_id, BigInteger)
        )
        rows = select(*values.values()).where(sa.true())
        # Two writers then lock shared rows in one order, and cannot deadlock.
        if not is_sqlite(self._connection):
            rows = rows.order_by(_staged.c.transaction_id)
        statement = (
            upsert(self._connection, transactions)
            .from_select(list(values), rows)
            .on_conflict_do_update(index_elements=["transaction_id"], set_={"arrival": 0}, where=sa.false())
        )
        return self._connection.execute(statement, execution_options={"preserve_rowcount": True}).rowcount


def _copy(connection: Connection, rows: pl.DataFrame) -> None:
    import psycopg

    text = io.BytesIO()
    rows.write_csv(text, include_header=False, quote_style="non_numeric")
    driver: Any = connection.connection.driver_connection
    try:
        with driver.cursor() as cursor, cursor.copy("COPY staged FROM STDIN (FORMAT csv)") as copy:
            copy.write(text.getbuffer())
    except psycopg.Error as failure:  # SQLAlchemy does not see this call
        raise exc.DBAPIError.instance(None, None, failure, psycopg.Error) from None
