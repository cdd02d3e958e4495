"""Connections to SQLite or Postgres, and the few places where the two differ."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    Column,
    ColumnElement,
    Connection,
    Table,
    Text,
    any_,
    create_engine,
    event,
    exc,
    func,
    literal,
    make_url,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite

from app.errors import BadInput, Unavailable

_WAIT_SECONDS = 10


class Database:
    """Statements commit by themselves, except inside `write` and `snapshot`."""

    def __init__(self, url: str) -> None:
        self._url = _parse(url)
        self.file = Path(self._url.database or "").absolute() if self._url.drivername == "sqlite" else None
        self._engine = create_engine(
            self._url,
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,  # they are shopper ids, and errors are logged
            pool_timeout=_WAIT_SECONDS,
            connect_args={"timeout" if self.file else "connect_timeout": _WAIT_SECONDS},
        )
        if self.file:
            event.listen(self._engine, "connect", _make_durable)

    def __str__(self) -> str:
        """Names the store without its password, which a URL may also carry in its query."""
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
            raise Unavailable(
                f"{self} cannot be used: {cause}. Check it and PANNIER_DATABASE_URL, then try again."
            ) from None
        except exc.TimeoutError:
            raise Unavailable(f"Every connection to {self} is busy. Try again shortly.") from None

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A transaction that holds no lock until `lock_for_writing`; all or nothing."""
        with self.read() as connection:
            connection.exec_driver_sql("BEGIN")
            try:
                yield connection
                connection.exec_driver_sql("COMMIT")
            except BaseException:
                # Closing the connection rolls back whatever state it is in.
                connection.invalidate()
                raise

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self.snapshot() as connection:
            lock_for_writing(connection)
            yield connection


def is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def lock_for_writing(connection: Connection) -> None:
    """Wait for SQLite's one write lock. Until then a transaction may change only temporary tables."""
    if is_sqlite(connection):
        connection.exec_driver_sql("COMMIT")
        connection.exec_driver_sql("BEGIN IMMEDIATE")


def upsert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    return sqlite.insert(table) if is_sqlite(connection) else postgresql.insert(table)


def among(connection: Connection, column: Column[str], texts: Iterable[str]) -> ColumnElement[bool]:
    """IN for any number of texts: they travel as one parameter."""
    if is_sqlite(connection):
        return column.in_(select(func.json_each(json.dumps(list(texts))).table_valued("value").c.value))
    return column == any_(literal(list(texts), postgresql.ARRAY(Text)))


def _make_durable(connection: sqlite3.Connection, _: Any) -> None:
    connection.execute("PRAGMA synchronous = FULL")


def _parse(text: str) -> URL:
    if text.startswith("sqlite:///"):  # a path is no URL: it may hold ? and %
        return URL.create("sqlite", database=text.removeprefix("sqlite:///"))
    # The library's own errors quote the URL, password and all.
    refusal = BadInput(
        "PANNIER_DATABASE_URL must look like postgresql://user:password@host:5432/database or "
        "sqlite:///path/to/file.db. Write an @ in the password as %40."
    )
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        raise refusal from None
    if url.get_backend_name() not in ("postgres", "postgresql") or "@" in f"{url.host}{url.database}":
        raise refusal
    return url.set(drivername="postgresql+psycopg")
