"""Connections to SQLite or Postgres, and the few places where the two differ."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection, exc, func, select
from sqlalchemy.dialects import postgresql, sqlite

from app.core.errors import Unavailable
from app.core.times import microseconds, now_us
from app.database import sqlite_file

_CONNECT_SECONDS = 5
_CONTENDED = ("55P03", "40P01")  # Postgres: lock timeout, deadlock
_CURES = {
    "25006": "is read-only. Point PANNIER_DATABASE_URL at the primary, or see whether its disk is full.",
    "42501": "does not let this user do that. Let the user create tables, and read and write Pannier's.",
    "22P05": "is not in UTF-8, and cannot hold this text. Restore a backup into a database that is.",
}
_IDLE_LOCK_SECONDS = 60
# An import lands all over the indexes, and SQLite rewrites each page that falls out of its cache.
_READING_CACHE_KIB, _WRITING_CACHE_KIB = 2_000, 500_000

AnyRow = sa.Row[*tuple[Any, ...]]
AnySelect = sa.Select[*tuple[Any, ...]]


class Database:
    """Statements commit by themselves, except inside `write` and `snapshot`."""

    def __init__(self, url: str, lock_timeout: float = 120) -> None:
        """`lock_timeout` is how many seconds a write waits for another's lock."""
        self.lock_timeout = lock_timeout
        self.file: Path | None = None
        if url.startswith("sqlite:///"):  # a path is no URL: it may hold ? and %
            self.file = Path(url.removeprefix("sqlite:///")).absolute()
            self._url = sa.URL.create("sqlite", database=str(self.file))
            configure = sqlite_file.configure
        else:
            from app.database import postgres  # loading its driver takes a tenth of a second

            self._url, configure = postgres.parse_url(url), postgres.configure
        self._engine = sa.create_engine(
            self._url,
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,  # they are shopper ids, and errors are logged
            pool_size=16,
            pool_timeout=_CONNECT_SECONDS,
            connect_args={"timeout": lock_timeout} if self.file else {},
        )
        configure(self._engine)

    def __str__(self) -> str:
        """Names the database without its password, which a URL may also carry in its query."""
        if self.file:
            return f"SQLite at {self.file}"
        host = self._url.host or self._url.query.get("host", "localhost")
        return f"Postgres database {self._url.database} at {host}:{self._url.port or 5432}"

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except (exc.OperationalError, exc.InterfaceError) as failure:
            cause = str(failure.orig).partition("\n")[0]
            if cause == "database is locked" or getattr(failure.orig, "sqlstate", None) in _CONTENDED:
                raise Unavailable("A long write, such as an import, holds the database. Try again.") from None
            if getattr(failure.orig, "sqlite_errorname", "").startswith("SQLITE_READONLY"):
                raise Unavailable(
                    f"{self} cannot be written. Check the free space and permissions."
                ) from None
            raise Unavailable(
                f"{self} cannot be used: {cause}. Check it and PANNIER_DATABASE_URL, then try again."
            ) from None
        except exc.DatabaseError as failure:
            if cure := _CURES.get(getattr(failure.orig, "sqlstate", "")):
                raise Unavailable(f"{self} {cure}") from None
            if type(failure.orig) is not sqlite3.DatabaseError:
                raise
            raise Unavailable(
                f"{self} is damaged or no database: {failure.orig}. Restore a backup."
            ) from None
        except exc.TimeoutError:
            raise Unavailable(f"Every connection to {self} is busy. Try again shortly.") from None

    def fetch(self, query: sa.Executable) -> Sequence[AnyRow]:
        with self.read() as connection:
            return connection.execute(query).all()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A transaction that holds no lock until `lock_for_writing`; all or nothing."""
        with self.read() as connection:
            connection.exec_driver_sql("BEGIN")
            try:
                yield connection
                connection.exec_driver_sql("COMMIT")
                if self.file:
                    connection.exec_driver_sql(f"PRAGMA cache_size = -{_READING_CACHE_KIB}")
            except BaseException:
                # Closing the connection rolls back whatever state it is in.
                connection.invalidate()
                raise

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self.snapshot() as connection:
            self.lock_for_writing(connection)
            yield connection

    def lock_for_writing(self, connection: Connection) -> None:
        """Wait for SQLite's one write lock. Until then a transaction may change only temporary tables."""
        if self.file:
            connection.exec_driver_sql("COMMIT")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            connection.exec_driver_sql(f"PRAGMA cache_size = -{_WRITING_CACHE_KIB}")
        else:  # a process that is paused while it holds locks must not stop the others for good
            connection.exec_driver_sql(
                f"SET LOCAL lock_timeout = {int(self.lock_timeout * 1000)}; "
                f"SET LOCAL idle_in_transaction_session_timeout = {_IDLE_LOCK_SECONDS * 1000}"
            )


def is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def advisory_lock(connection: Connection, purpose: str, *, shared: bool = False) -> None:
    """Hold a named lock to the end of a write. On SQLite every write has the database to itself already."""
    if not is_sqlite(connection):
        lock = func.pg_advisory_xact_lock_shared if shared else func.pg_advisory_xact_lock
        connection.execute(select(lock(func.hashtext(f"pannier {purpose}"))))


def lock_transactions(connection: Connection, *, alone: bool) -> None:
    """Those who store transactions share this lock. An erasure or an undo has it alone."""
    advisory_lock(connection, "transactions", shared=not alone)


def database_time(connection: Connection) -> int:
    """Now, by the one clock that all machines share."""
    if is_sqlite(connection):
        return now_us()
    return microseconds(connection.execute(select(func.clock_timestamp())).scalar_one())


def upsert(connection: Connection, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    return sqlite.insert(table) if is_sqlite(connection) else postgresql.insert(table)


def is_in(connection: Connection, column: sa.Column[str], texts: Iterable[str]) -> sa.ColumnElement[bool]:
    """IN for any number of texts: they travel as one parameter."""
    if is_sqlite(connection):
        return column.in_(select(func.json_each(json.dumps(list(texts))).table_valued("value").c.value))
    return column == sa.any_(sa.literal(list(texts), postgresql.ARRAY(sa.Text)))
