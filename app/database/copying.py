"""Copies a whole database into an empty one, of either kind."""

from sqlalchemy import delete, insert, select

from app.core.errors import Conflict
from app.core.progress import Progress
from app.database.connection import Database, is_sqlite
from app.database.schema import counters, metadata

_BATCH = 10_000


def check_empty(database: Database) -> None:
    with database.read() as connection:
        for table in metadata.sorted_tables:
            if table is not counters and connection.execute(select(table).limit(1)).first():
                raise Conflict(f"{database} already holds {table.name}. Restore into an empty database.")


def copy_database(source: Database, target: Database, progress: Progress) -> None:
    """The source as of one moment, even while it is written to. The target gets all of it or nothing."""
    with source.snapshot() as reading, target.write() as writing:
        if not is_sqlite(reading):
            reading.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        writing.execute(delete(counters))
        for table in metadata.sorted_tables:
            rows = reading.execute(
                select(table), execution_options={"stream_results": not is_sqlite(reading)}
            )
            for number, batch in enumerate(rows.mappings().partitions(_BATCH)):
                progress(f"Copying {table.name}", number * _BATCH, 0)
                writing.execute(insert(table), [dict(row) for row in batch])
