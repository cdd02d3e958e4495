"""Connecting to a SQLite file, on a full disk too."""

import sqlite3
import threading
from pathlib import Path
from typing import Any, ClassVar

import sqlalchemy as sa
from sqlalchemy.pool import ConnectionPoolEntry

from app.core.errors import Unavailable

_NO_ROOM = ("SQLITE_IOERR_SHMOPEN", "SQLITE_IOERR_SHMSIZE", "SQLITE_FULL")
_connecting = threading.RLock()


class _ReadOnly(sqlite3.Connection):
    """It serves one use, so that a later connection finds out when there is room again."""

    paths: ClassVar[dict[sqlite3.Connection, str]] = {}

    def close(self) -> None:
        with _connecting:
            super().close()
            self.paths.pop(self, None)


def configure(engine: sa.Engine) -> None:
    if sqlite3.sqlite_version_info < (3, 35):
        raise Unavailable(
            f"This Python has SQLite {sqlite3.sqlite_version}, and Pannier needs 3.35. "
            "Use a newer Python, or set PANNIER_DATABASE_URL to a Postgres."
        )
    sa.event.listen(engine, "do_connect", _connect)
    sa.event.listen(engine, "checkin", _close_if_read_only)


def _connect(_: Any, __: Any, arguments: list[str], options: dict[str, Any]) -> sqlite3.Connection:
    """Even a read needs room for the index of the write-ahead log, unless that is opened read-only."""
    path = arguments[0]
    with _connecting:
        # A process's connections share that index, so none could write while a read-only one is open.
        if path not in _ReadOnly.paths.values():
            try:
                return _open(path, options)
            except sqlite3.OperationalError as failure:
                if failure.sqlite_errorname not in _NO_ROOM:
                    raise
        uri = f"{Path(path).as_uri()}?mode=ro&readonly_shm=1"
        connection = _open(uri, options | {"uri": True, "factory": _ReadOnly})
        _ReadOnly.paths[connection] = path
        return connection


def _close_if_read_only(connection: sqlite3.Connection | None, entry: ConnectionPoolEntry) -> None:
    if isinstance(connection, _ReadOnly):
        entry.close()


def _open(name: str, options: dict[str, Any]) -> sqlite3.Connection:
    connection: sqlite3.Connection = sqlite3.connect(name, **options)
    try:
        connection.execute("PRAGMA synchronous = FULL")  # an acknowledged write survives a power cut
        connection.execute("PRAGMA secure_delete = ON")  # an erased shopper leaves no bytes behind
        connection.execute("PRAGMA journal_size_limit = 67108864")
    except sqlite3.Error:
        connection.close()
        raise
    return connection
