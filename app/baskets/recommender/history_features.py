"""What one shopper's history says about the items in it."""

import math
from typing import NamedTuple

from app.baskets.recommender import features as f
from app.baskets.recommender.accumulator import Accumulator, add_item
from app.core.arrays import Floats, Ints
from app.core.jit import jit_no_alloc

UNDATED_GAP = 7.0
"""Days assumed between a shopper's undated visits."""


class HistoryArrays(NamedTuple):
    """The columns of the histories that are read, and the shop's clock."""

    days: Floats
    starts: Ints
    items: Ints
    now: float


@jit_no_alloc
def add_history(
    history: HistoryArrays,
    first: int,
    end: int,
    item_features: Floats,
    accumulator: Accumulator,
    in_cart: int,
    used: int,
) -> int:
    """Add the HISTORY_FEATURES and SHOPPER of entries `first` to `end`. The cart has the first rows."""
    days, starts, bought, now = history
    slots, items, rows, _, context = accumulator
    visits = lines = 0
    age = away = total_60 = total_14 = total_overlap = 0.0
    for entry in range(end - 1, first - 1, -1):
        size = starts[entry + 1] - starts[entry]
        shared = 0
        if size == 0:
            continue
        age = max(now - days[entry], age) if days[entry] > -math.inf else age + UNDATED_GAP
        away = away if visits else age
        for line in range(starts[entry], starts[entry + 1]):
            if bought[line] >= 0:
                used = add_item(slots, items, rows, used, bought[line])
                shared += slots[bought[line]] < in_cart
        # Rates fade from the shopper's own last visit, so a long absence does not erase their history.
        weight_60 = 0.5 ** min((age - away) / 60, 30.0)
        weight_14 = 0.5 ** min((age - away) / 14, 30.0)
        overlap = shared * shared / (size * max(in_cart, 1))
        for line in range(starts[entry], starts[entry + 1]):
            if bought[line] >= 0:
                slot = slots[bought[line]]
                if rows[slot, f.OWN_COUNT] == 0:
                    rows[slot, f.OWN_DAYS], rows[slot, f.OWN_VISITS] = 1 + age, 1 / (1 + visits)
                rows[slot, f.OWN_COUNT] += 1
                rows[slot, f.OWN_60] += weight_60
                rows[slot, f.OWN_14] += weight_14
                rows[slot, f.OVERLAP] += overlap
                rows[slot, f.DUE] = 1 + age  # until the next loop, the age of the oldest purchase
        visits, lines = visits + 1, lines + size
        total_60 += weight_60
        total_14 += weight_14
        total_overlap += overlap

    distinct = familiar = 0
    for slot in range(used):
        count = rows[slot, f.OWN_COUNT]
        since = rows[slot, f.OWN_DAYS]
        if count > 0:
            distinct = distinct + 1
            familiar = familiar + (slot < in_cart)
            # The mean of the shopper's own intervals, with the item's usual one counted as one more.
            interval = (rows[slot, f.DUE] - since + item_features[items[slot], f.GAP]) / count
            rows[slot, f.DUE] = since / (1 + interval)
            rows[slot, f.OWN_DAYS] = 1 / since
            rows[slot, f.OWN_RATE] = count / (visits + 1)
            rows[slot, f.OWN_60] /= total_60 + 1
            rows[slot, f.OWN_14] /= total_14 + 1
            rows[slot, f.OVERLAP] /= total_overlap + 0.2
    context[f.VISITS] = visits
    context[f.USUAL_SIZE] = lines / max(visits, 1)
    context[f.AWAY] = 1 + away
    context[f.FAMILIAR] = familiar / (in_cart + 1)
    context[f.LOYALTY] = (lines - distinct) / max(lines, 1)
    context[f.PACE] = (age - away) / max(visits - 1, 1)
    return used
