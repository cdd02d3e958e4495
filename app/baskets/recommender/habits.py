"""What one shopper's history says about the items in it."""

import math
from typing import NamedTuple

from app.arrays import Floats, Ints
from app.baskets.recommender import signals as s
from app.baskets.recommender.loops import vectorised
from app.baskets.recommender.tally import Tally, enter

UNDATED_GAP = 7.0
"""Days assumed between a shopper's undated visits."""


class Visits(NamedTuple):
    """The columns of the histories' ledger that are read, and the shop's clock."""

    days: Floats
    starts: Ints
    items: Ints
    now: float


@vectorised
def recall(
    history: Visits, first: int, end: int, traits: Floats, tally: Tally, in_cart: int, used: int
) -> int:
    """Tally the HABITS of entries `first` to `end`, and note the SHOPPER. The cart has the first rows."""
    days, starts, bought, now = history
    places, items, rows, _, context = tally
    visits = lines = 0
    age = away = total_60 = total_14 = total_overlap = 0.0
    for entry in range(end - 1, first - 1, -1):
        size, shared = starts[entry + 1] - starts[entry], 0
        if size == 0:
            continue
        age = max(now - days[entry], age) if days[entry] > -math.inf else age + UNDATED_GAP
        away = away if visits else age
        for line in range(starts[entry], starts[entry + 1]):
            if bought[line] >= 0:
                used = enter(places, items, rows, used, bought[line])
                shared += places[bought[line]] < in_cart
        # Rates fade from the shopper's own last visit, so a long absence does not erase their habits.
        weight_60, weight_14 = 0.5 ** min((age - away) / 60, 30.0), 0.5 ** min((age - away) / 14, 30.0)
        overlap = shared * shared / (size * max(in_cart, 1))
        for line in range(starts[entry], starts[entry + 1]):
            if bought[line] >= 0:
                place = places[bought[line]]
                if rows[place, s.OWN_COUNT] == 0:
                    rows[place, s.OWN_DAYS], rows[place, s.OWN_VISITS] = 1 + age, 1 / (1 + visits)
                rows[place, s.OWN_COUNT] += 1
                rows[place, s.OWN_60] += weight_60
                rows[place, s.OWN_14] += weight_14
                rows[place, s.OVERLAP] += overlap
                rows[place, s.DUE] = 1 + age  # until the next loop, the age of the oldest purchase
        visits, lines = visits + 1, lines + size
        total_60, total_14, total_overlap = (
            total_60 + weight_60,
            total_14 + weight_14,
            total_overlap + overlap,
        )

    distinct = familiar = 0
    for place in range(used):
        count, since = rows[place, s.OWN_COUNT], rows[place, s.OWN_DAYS]
        if count > 0:
            distinct, familiar = distinct + 1, familiar + (place < in_cart)
            # The mean of the shopper's own intervals, with the item's usual one counted as one more.
            interval = (rows[place, s.DUE] - since + traits[items[place], s.GAP]) / count
            rows[place, s.DUE] = since / (1 + interval)
            rows[place, s.OWN_DAYS] = 1 / since
            rows[place, s.OWN_RATE] = count / (visits + 1)
            rows[place, s.OWN_60] /= total_60 + 1
            rows[place, s.OWN_14] /= total_14 + 1
            rows[place, s.OVERLAP] /= total_overlap + 0.2
    context[s.VISITS] = visits
    context[s.USUAL_SIZE] = lines / max(visits, 1)
    context[s.AWAY] = 1 + away
    context[s.FAMILIAR] = familiar / (in_cart + 1)
    context[s.LOYALTY] = (lines - distinct) / max(lines, 1)
    context[s.PACE] = (age - away) / max(visits - 1, 1)
    return used
