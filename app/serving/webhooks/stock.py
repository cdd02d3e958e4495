"""A variant's stock, from its product's payload and the levels that its locations have reported."""

from collections.abc import Mapping, Set
from typing import NamedTuple

from app.core.products import Product, StockLevel


class Stock(NamedTuple):
    quantity: float | None = None
    """None unless it is known to be tracked."""
    may_be_sold_out: bool = False
    """It has none, as an untracked variant has too, and nothing has shown which it is."""


def stock_of(product: Product, levels: Mapping[str, StockLevel], locations: Set[str]) -> Stock:
    """`levels` are the variant's, by location. `locations` are all that the shop is known to have."""
    if not levels:
        return Stock(may_be_sold_out=product.stock is not None)
    if max(levels.values(), key=lambda level: level.version).available is None:
        return Stock()
    places = [level for level in levels.values() if level.location_id]
    if not any(level.version.updated_us > product.version.updated_us for level in places):
        return Stock(product.stock)
    total = sum(level.available or 0 for level in places)
    # A location that has not reported this variant may hold the rest of the payload's total.
    complete = locations - {""} <= levels.keys()
    return Stock(total if total > 0 or complete else product.stock)
