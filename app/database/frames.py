"""Query results as data frames."""

from collections.abc import Iterator
from typing import Any

import polars as pl
from sqlalchemy import Connection

from app.database.connection import AnySelect, is_sqlite

_BATCH = 20_000
_KINDS = {str: pl.String(), int: pl.Int64(), float: pl.Float64(), bool: pl.Boolean()}


def read_frames(connection: Connection, query: AnySelect) -> Iterator[pl.DataFrame]:
    """At least one batch. On Postgres the connection must be in a transaction."""
    result = connection.execute(query, execution_options={"stream_results": not is_sqlite(connection)})
    with result:
        while True:
            rows = result.fetchmany(_BATCH)
            yield _frame(query, rows)
            if len(rows) < _BATCH:
                return


def read_frame(connection: Connection, query: AnySelect) -> pl.DataFrame:
    """For a result that is known to be small enough to hold."""
    return _frame(query, connection.execute(query).all())


def _frame(query: AnySelect, rows: Any) -> pl.DataFrame:
    schema = {name: _KINDS[column.type.python_type] for name, column in query.selected_columns.items()}
    columns = zip(*rows, strict=True) if rows else [()] * len(schema)
    return pl.DataFrame(dict(zip(schema, columns, strict=True)), schema)
