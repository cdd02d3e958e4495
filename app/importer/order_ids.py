"""A platform's own ids of its orders, which let a webhook find an order that an export has stored."""

import polars as pl

from app.importer.profiles import find
from app.importer.sheet import Sheet

_ID, _ORDER_ID = pl.col("transaction_id"), pl.col("order_id")


def copy_order_ids(sheet: Sheet) -> None:
    """Keep their text, since the column may also hold a role and is let go once that is read."""
    if sheet.profile.order_id:
        cells = (pl.col(str(index)) for index in find(sheet.headers, sheet.profile.order_id))
        sheet.rows = sheet.rows.with_columns(order_id=next(cells, pl.lit(None, pl.Categorical)))


def take_order_ids(sheet: Sheet) -> pl.DataFrame | None:
    """A row per transaction. One that does not go by its `order_id` goes by its `number`."""
    if not sheet.profile.order_id:
        return None
    orders = sheet.rows.group_by(_ID, maintain_order=True).agg(_ORDER_ID.first(ignore_nulls=True))
    sheet.rows = sheet.rows.drop("order_id")
    digits = _ORDER_ID.str.extract(r"^([0-9]{1,20})(?:\.0)?$")
    # A spreadsheet rounds long ids. The import does not need them, so they are then all left out.
    intact = digits.drop_nulls().n_unique() == _ORDER_ID.count()
    orders = orders.cast(pl.String).with_columns(order_id=pl.when(intact).then(digits))
    return orders.with_columns(number=pl.when(_ID.ne_missing(_ORDER_ID)).then(_ID))
