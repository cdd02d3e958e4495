"""Clearing SQLite's files of erased rows, which they keep for as long as an older read may need them."""

from contextlib import suppress

from app.core.errors import Unavailable
from app.database import counters
from app.database.connection import Database

_WAIT_MS = 250
"""For short reads to end. Writes wait meanwhile."""


def checkpoint_erasures(database: Database) -> bool:
    """Whether the files now hold nothing that was erased. Mostly that takes just two lookups."""
    if not database.file:
        return True
    with database.read() as connection:
        erasures = counters.current(connection, "erasures")
        if counters.current(connection, "wiped") >= erasures:
            return True
        usual = connection.exec_driver_sql("PRAGMA busy_timeout").scalar_one()
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {_WAIT_MS}")
        try:
            # A passive checkpoint holds up no write, and shows whether a long read is in the way.
            for mode in ("PASSIVE", "TRUNCATE"):
                busy, logged, moved = connection.exec_driver_sql(f"PRAGMA wal_checkpoint({mode})").one()
                if busy or moved < logged:
                    return False
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {usual}")
    with suppress(Unavailable), database.write() as connection:
        counters.advance(connection, "wiped", max(erasures - counters.current(connection, "wiped"), 0))
    return True
