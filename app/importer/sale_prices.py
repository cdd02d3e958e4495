"""What a shopper pays now, where an export has a sale's price and dates beside the regular price."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import polars as pl

from app.core.errors import BadInput
from app.importer.profiles import find
from app.importer.sheet import Roles, Sheet
from app.importer.values.cells import by_value
from app.importer.values.times import find_order, read_times


def apply_sales(sheet: Sheet, roles: Roles) -> list[int]:
    """Lower `price` where a sale is in force, and return the column of sale prices if there is one."""
    sale = sheet.profile.sale
    if not sale or "price" in sheet.options.columns or not (indices := find(sheet.headers, sale["price"])):
        return []
    cells = sheet.rows.select(str(indices[0]))
    if not cells.to_series().count():
        return indices
    price = by_value(cells, sheet.number_reader([*roles["price"], *indices]))["value"]
    (starts, odd_start), (ends, odd_end) = (
        _dates(sheet, header) for header in (sale["starts"], sale["ends"])
    )
    now = datetime.now(UTC)
    odd = cells.to_series().is_not_null() & (price.is_null() | odd_start | odd_end)
    in_force = ~odd & (starts <= now).fill_null(True) & (ends >= now).fill_null(True)
    lower = in_force & (price >= 0) & (price < sheet.rows["price"])
    sheet.rows = sheet.rows.with_columns(price=pl.when(lower).then(price).otherwise("price"))
    if odd.any():
        sheet.notes.append(f"Rows that keep the regular price, since their sale is unclear: {odd.sum():,}.")
    return indices


def _dates(sheet: Sheet, header: str) -> tuple[pl.Series, pl.Series]:
    """The times, and which cells hold something that cannot be read as one."""
    none = pl.Series([None] * len(sheet.rows), dtype=pl.Datetime("us", "UTC"))
    if not (indices := find(sheet.headers, header)):
        return none, none.is_not_null()
    cells = sheet.rows[str(indices[0])]
    try:
        order = find_order(cells, None)
    except BadInput:
        return none, cells.is_not_null()
    times = by_value(cells.to_frame(), lambda texts: read_times(texts, order, ZoneInfo("UTC")))["value"]
    return times, cells.is_not_null() & times.is_null()
