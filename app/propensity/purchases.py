"""Features of what a shopper buys: spend, basket size, returns, and the items themselves."""

import numpy as np

from app.core.arrays import Floats, Ints
from app.core.baskets import Baskets
from app.core.jit import jit, positions
from app.propensity.encoding import contiguous
from app.propensity.visits import MONTH, months_watched

PURCHASE_FEATURES = (
    "purchases",
    "spend_a_month",
    "spend_a_month_this_month",
    "spend_per_purchase",
    "last_spend",
    "last_spend_over_usual",
    "items_per_purchase",
    "last_items",
    "units_per_item",
    "spend_per_unit",
    "share_of_units_returned",
    "days_since_last_return",
    "distinct_items",
    "share_of_items_bought_again",
)
_at, _MEANS = positions(PURCHASE_FEATURES), len(PURCHASE_FEATURES)
_LINES = 600  # the newest purchases that hold this many lines make the taste


def purchase_features(
    baskets: Baskets, spans: Ints, as_of: Floats, opening: float, item_features: Floats
) -> Floats:
    """The named features, and then the mean of each item feature over the items bought."""
    rows = np.full((len(spans), len(PURCHASE_FEATURES) + item_features.shape[1]), np.nan)
    amounts = (baskets.day, baskets.spend, baskets.returned, baskets.units)
    day, spend, returned, units = (contiguous(array, np.float64) for array in amounts)
    starts = contiguous(baskets.starts, np.int64)
    _money(day, starts, spend, returned, units, spans, as_of, opening, rows)
    _goods(starts, contiguous(baskets.items, np.int32), contiguous(item_features, np.float32), spans, rows)
    return rows


@jit
def _money(
    day: Floats,
    starts: Ints,
    spend: Floats,
    returned: Floats,
    units: Floats,
    spans: Ints,
    as_of: Floats,
    opening: float,
    rows: Floats,
) -> None:
    for shopper in range(len(spans)):
        row, first, end = rows[shopper], spans[shopper, 0], spans[shopper, 1]
        shop_age = max(as_of[shopper] - opening, 0.0)
        purchases = net = paid = recent = bought = given_back = 0.0
        for entry in range(first, end):
            age = as_of[shopper] - day[entry]
            size = starts[entry + 1] - starts[entry]
            net += spend[entry]
            recent += spend[entry] * 0.5 ** (age / 30)
            given_back += returned[entry]
            if returned[entry] > 0:
                row[_at.days_since_last_return] = age
            if size:
                purchases += 1
                paid += spend[entry]
                bought += units[entry]
                row[_at.last_spend] = spend[entry]
                row[_at.last_items] = size
        row[_at.purchases] = purchases
        row[_at.spend_a_month] = net * MONTH / (shop_age + 1)
        row[_at.spend_a_month_this_month] = recent / months_watched(shop_age, 30.0)
        if purchases and bought > 0:
            lines = starts[end] - starts[first]
            row[_at.spend_per_purchase] = paid / purchases
            row[_at.last_spend_over_usual] = (
                row[_at.last_spend] * purchases / paid if paid > 0 and purchases > 1 else np.nan
            )
            row[_at.items_per_purchase] = lines / purchases
            row[_at.units_per_item] = bought / lines
            row[_at.spend_per_unit] = paid / bought
            row[_at.share_of_units_returned] = given_back / bought


@jit
def _goods(starts: Ints, items: Ints, item_features: Floats, spans: Ints, rows: Floats) -> None:
    for shopper in range(len(spans)):
        row, end = rows[shopper], spans[shopper, 1]
        first = end
        while first > spans[shopper, 0] and starts[end] - starts[first] < _LINES:
            first -= 1
        # A hash set, so that the cost does not grow with the catalogue.
        slots = 2 * (starts[end] - starts[first]) + 1
        seen = np.zeros(slots, np.int32)
        lines = distinct = 0
        for line in range(starts[first], starts[end]):
            item = items[line]
            if item < 0:
                continue
            slot = item * 40_503 % slots
            while seen[slot] and seen[slot] != item + 1:
                slot = (slot + 1) % slots
            distinct += seen[slot] == 0
            seen[slot] = item + 1
            for feature in range(item_features.shape[1]):
                so_far = row[_MEANS + feature] if lines else 0.0
                row[_MEANS + feature] = so_far + item_features[item, feature]
            lines += 1
        if lines:
            row[_at.distinct_items] = distinct
            row[_at.share_of_items_bought_again] = 1 - distinct / lines
            for feature in range(item_features.shape[1]):
                row[_MEANS + feature] /= lines
