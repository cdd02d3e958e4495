"""Loads incoming receipts into a temporary table, from where one statement can merge them."""

import io
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl
from sqlalchemy import BigInteger, Column, Connection, Integer, MetaData, Table, exc

from app.store.database import is_sqlite
from app.store.schema import transactions
from app.times import UNDATED, day_span

_QUICK_TO_WIPE = 10_000

incoming = Table(
    "incoming",
    MetaData(),
    *(Column(column.name, column.type) for column in transactions.columns),
    Column("line_count", Integer),
    # A stored time outside this span falls on another day in the shop's time zone.
    Column("day_first", BigInteger),
    Column("day_last", BigInteger),
    prefixes=["TEMPORARY"],
)


def stage(connection: Connection, receipts: pl.DataFrame, first_arrival: int, timezone: ZoneInfo) -> None:
    time_us = pl.col("time_us")
    moment = pl.when(time_us != UNDATED).then(time_us).cast(pl.Datetime("us", "UTC"))
    receipts = receipts.with_columns(day=moment.dt.convert_time_zone(timezone.key).dt.date())
    spans = pl.DataFrame(
        [(day, *day_span(day, timezone)) for day in receipts["day"].drop_nulls().unique()],
        {"day": pl.Date, "day_first": pl.Int64, "day_last": pl.Int64},
        orient="row",
    )
    rows = (
        receipts.join(spans, "day", "left", maintain_order="left")
        .with_columns(
            pl.col("day_first", "day_last").fill_null(UNDATED),
            arrival=pl.int_range(pl.len(), dtype=pl.Int64) + first_arrival,
        )
        .select(incoming.columns.keys())
    )
    if is_sqlite(connection):
        connection.exec_driver_sql(
            f"INSERT INTO incoming VALUES ({', '.join('?' * rows.width)})", rows.rows()
        )
    else:
        _copy(connection, rows)


def unstage(connection: Connection, count: int) -> None:
    """SQLite would write a dropped table twice more to wipe it, but discards it with its connection."""
    if is_sqlite(connection) and count > _QUICK_TO_WIPE:
        connection.detach()
    else:
        incoming.drop(connection)


def _copy(connection: Connection, rows: pl.DataFrame) -> None:
    import psycopg

    text = io.BytesIO()
    rows.write_csv(text, include_header=False, quote_style="non_numeric")
    driver: Any = connection.connection.driver_connection
    try:
        with driver.cursor() as cursor, cursor.copy("COPY incoming FROM STDIN (FORMAT csv)") as copy:
            copy.write(text.getbuffer())
    except psycopg.OperationalError as failure:  # SQLAlchemy does not see this call
        raise exc.OperationalError(None, None, failure) from None
