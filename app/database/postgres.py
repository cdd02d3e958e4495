"""Connecting to Postgres as it is hosted: behind a pooler, or a proxy that drops idle connections."""

import time
from typing import Any

import psycopg
import sqlalchemy as sa
from sqlalchemy.pool import ConnectionPoolEntry

from app.core.errors import BadInput

_DEFAULTS = {
    "connect_timeout": "5",
    # A Postgres that vanished without a word is given up after about ten seconds.
    "keepalives_idle": "4",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "10000",
}
_FOR_OTHER_CLIENTS = ("pgbouncer", "connection_limit", "pool_timeout", "supa")
"""Hosts put these in the URLs that they hand out, for Prisma or for their own use."""
_TRUSTED_SECONDS = 1
"""A connection that was idle for longer is tried before it is used."""


def parse_url(text: str) -> sa.URL:
    # The library's own errors quote the URL, password and all.
    refusal = BadInput(
        "PANNIER_DATABASE_URL must look like postgresql://user:password@host:5432/database or "
        "sqlite:///path/to/file.db. Write an @ in the password as %40."
    )
    try:
        url = sa.make_url(text).difference_update_query(_FOR_OTHER_CLIENTS)
    except (sa.exc.ArgumentError, ValueError):
        raise refusal from None
    if url.get_backend_name() not in ("postgres", "postgresql") or "@" in f"{url.host}{url.database}":
        raise refusal
    known = {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()}
    if unknown := url.query.keys() - known:
        raise BadInput(
            f"Postgres has no connection option {min(unknown)!r}. Take it out of PANNIER_DATABASE_URL."
        )
    return url.set(
        drivername="postgresql+psycopg", query={**_DEFAULTS, **url.query, "client_encoding": "UTF8"}
    )


def configure(engine: sa.Engine) -> None:
    sa.event.listen(engine, "connect", _detect_pooler)
    sa.event.listen(engine, "checkin", _note_time)
    sa.event.listen(engine, "checkout", _try_if_idle)


def _detect_pooler(connection: psycopg.Connection[Any], _: Any) -> None:
    """A pooler announces a process id of its own, and may run each statement on another server connection."""
    if connection.execute("SELECT pg_backend_pid()").fetchall() != [(connection.info.backend_pid,)]:
        connection.prepare_threshold = None


def _note_time(_: Any, entry: ConnectionPoolEntry) -> None:
    entry.info["returned"] = time.monotonic()


def _try_if_idle(connection: psycopg.Connection[Any], entry: ConnectionPoolEntry, _: Any) -> None:
    if time.monotonic() - entry.info.pop("returned", time.monotonic()) > _TRUSTED_SECONDS:
        try:
            connection.execute("SELECT 1", prepare=False)
        except psycopg.Error:
            raise sa.exc.DisconnectionError from None  # the pool then connects again
