"""Features of what a shopper buys: spend, basket size, returns, and the items themselves."""

import numpy as np

from app.arrays import Floats, Ints, compiled
from app.ledger import Ledger
from app.propensity.encoding import one_layout
from app.propensity.visits import MONTH, months_watched

_MONEY = (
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
)
_GOODS = ("distinct_items", "share_of_items_bought_again")
PURCHASE_FEATURES = (*_MONEY, *_GOODS)

_AT_GOODS = len(_MONEY)
_LINES = 600  # the newest purchases that hold this many lines make the taste


def purchase_features(ledger: Ledger, spans: Ints, as_of: Floats, opening: float, traits: Floats) -> Floats:
    """The named features, and then the mean of each trait over the items bought."""
    rows = np.full((len(spans), len(PURCHASE_FEATURES) + traits.shape[1]), np.nan)
    amounts = (ledger.day, ledger.spend, ledger.returned, ledger.units)
    day, spend, returned, units = (one_layout(array, np.float64) for array in amounts)
    starts = one_layout(ledger.starts, np.int64)
    _money(day, starts, spend, returned, units, spans, as_of, opening, rows)
    _goods(starts, one_layout(ledger.items, np.int32), one_layout(traits, np.float32), spans, rows)
    return rows


@compiled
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
            age, size = as_of[shopper] - day[entry], starts[entry + 1] - starts[entry]
            net += spend[entry]
            recent += spend[entry] * 0.5 ** (age / 30)
            given_back += returned[entry]
            if returned[entry] > 0:
                row[11] = age
            if size:
                purchases += 1
                paid += spend[entry]
                bought += units[entry]
                row[4] = spend[entry]
                row[7] = size
        row[0] = purchases
        row[1] = net * MONTH / (shop_age + 1)
        row[2] = recent / months_watched(shop_age, 30.0)
        if purchases and bought > 0:
            lines = starts[end] - starts[first]
            row[3] = paid / purchases
            row[5] = row[4] * purchases / paid if paid > 0 and purchases > 1 else np.nan
            row[6] = lines / purchases
            row[8] = bought / lines
            row[9] = paid / bought
            row[10] = given_back / bought


@compiled
def _goods(starts: Ints, items: Ints, traits: Floats, spans: Ints, rows: Floats) -> None:
    at = _AT_GOODS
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
            for trait in range(traits.shape[1]):
                row[at + 2 + trait] = traits[item, trait] + (row[at + 2 + trait] if lines else 0.0)
            lines += 1
        if lines:
            row[at] = distinct
            row[at + 1] = 1 - distinct / lines
            for trait in range(traits.shape[1]):
                row[at + 2 + trait] /= lines
