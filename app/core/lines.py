"""The frame in which transactions reach the database, from a file or a request."""

import re
from typing import Literal, get_args
from zoneinfo import ZoneInfo

import polars as pl

Status = Literal["unpaid", "sale", "cancelled"]
STATUS = pl.Enum(get_args(Status))
"""In the order in which a transaction passes through them. Only a sale is a purchase."""

LINES = pl.Schema(
    {
        "transaction_id": pl.String(),
        "shopper_id": pl.String(),
        "time": pl.Datetime("us", "UTC"),
        "store": pl.String(),
        "status": STATUS,
        "updated_at": pl.Datetime("us", "UTC"),
        "item": pl.String(),
        "quantity": pl.Float64(),
        "price": pl.Float64(),
    }
)
"""The first six columns are the same on all lines of a transaction, except that a return may have a later
time. A null means that the source does not say. Shoppers are spelled as the source spells them."""

SYNTHETIC_PREFIX = "synthetic-"
"""Begins the id of every generated transaction."""
NO_BUYER = "-"
"""Stands for the buyer of anonymous lines at a price of zero, which are mostly stock adjustments."""

_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.[^@\s]+")


def wall_clock(time: pl.Expr, timezone: ZoneInfo) -> pl.Expr:
    return time.dt.convert_time_zone(timezone.key).dt.replace_time_zone(None)


def cut_short(wall: pl.Expr) -> list[pl.Expr]:
    """What is left of a time when a spreadsheet or a report drops its fraction, its seconds or its clock."""
    return [wall.dt.truncate(unit) for unit in ("1s", "1m", "1d")]


def normalise_shopper(shopper_id: str) -> str:
    """An e-mail address is the same in any letter case. Any other id is kept as it is."""
    return shopper_id.lower() if _EMAIL.fullmatch(shopper_id) else shopper_id


def normalise_shoppers(shopper_ids: pl.Series) -> pl.Series:
    distinct = shopper_ids.unique().cast(pl.String)
    capitalised = distinct.filter(distinct.str.contains("@") & (distinct != distinct.str.to_lowercase()))
    if capitalised.is_empty():
        return shopper_ids
    respelled = {spelling: normalise_shopper(spelling) for spelling in capitalised}
    return shopper_ids.cast(pl.String).replace(respelled).cast(shopper_ids.dtype)
