"""The frame in which transactions reach the store, from a file or a request."""

import polars as pl

LINES = pl.Schema(
    {
        "transaction_id": pl.String(),
        "shopper_id": pl.String(),
        "time": pl.Datetime("us", "UTC"),
        "store": pl.String(),
        "cancelled": pl.Boolean(),
        "item": pl.String(),
        "quantity": pl.Float64(),
        "price": pl.Float64(),
    }
)
"""The first five columns are the same on all lines of a transaction."""

SYNTHETIC_PREFIX = "synthetic-"
"""Begins the id of every generated transaction."""
