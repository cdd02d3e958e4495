"""Adds up, for one request, what the cart and the shopper's history say about the items they touch."""

import math
from typing import NamedTuple, Self

import numpy as np

from app.arrays import Floats, Ints
from app.baskets.recommender import signals as s
from app.baskets.recommender.loops import vectorised

UNDATED_GAP = 7.0
"""Days assumed between a shopper's undated visits."""


class Tally(NamedTuple):
    """A row per touched item, in order of arrival. Nothing is cleared between requests: an item has a row
    only if its place is below the number in use and points back at it.
    """

    places: Ints  # uint32 [shelf]
    items: Ints  # int32 [shelf]
    rows: Floats  # float32 [shelf, TALLY_WIDTH]
    keys: Ints  # int64 [shelf], for choosing

    @classmethod
    def blank(cls, count: int) -> Self:
        rows = np.empty((count, s.TALLY_WIDTH), np.float32)
        return cls(np.zeros(count, np.uint32), np.zeros(count, np.int32), rows, np.empty(count, np.int64))


@vectorised
def enter(places: Ints, items: Ints, rows: Floats, used: int, item: int) -> int:
    """Give the item a row if it has none, and return the number of rows now in use."""
    if places[item] < used and items[places[item]] == item:
        return used
    places[item], items[used] = used, item
    for column in range(s.TALLY_WIDTH):
        rows[used, column] = 0
    return used + 1


@vectorised
def spread(
    starts: Ints,
    neighbours: Ints,
    links: Floats,
    tally: Tally,
    used: int,
    source: int,
    weight: float,
    at: int,
) -> int:
    """Add an item's links to its neighbours' rows, in the columns from `at`."""
    places, items, rows, _ = tally
    for link in range(starts[source], starts[source + 1]):
        used = enter(places, items, rows, used, neighbours[link])
        place = places[neighbours[link]]
        for column in range(s.LINK_COUNT):
            rows[place, at + column] += weight * links[link, column]
        if at == s.SUMS:
            for column in range(s.LINK_COUNT):
                rows[place, s.PEAKS + column] = max(
                    rows[place, s.PEAKS + column], weight * links[link, column]
                )
    return used


@vectorised
def recall(
    days: Floats,
    starts: Ints,
    bought: Ints,
    first: int,
    end: int,
    now: float,
    traits: Floats,
    tally: Tally,
    cart_size: int,
    used: int,
    profile: Floats,
) -> int:
    """Tally the HABITS of entries `first` to `end` and fill in the SHOPPER profile. The cart has the first rows."""
    places, items, rows, _ = tally
    visits = lines = 0
    age = away = total_60 = total_14 = total_overlap = 0.0
    for entry in range(end - 1, first - 1, -1):
        if starts[entry] == starts[entry + 1]:
            continue
        age = max(now - days[entry], 0.0) if days[entry] > -math.inf else age + UNDATED_GAP
        away = away if visits else age
        size, shared = starts[entry + 1] - starts[entry], 0
        for line in range(starts[entry], starts[entry + 1]):
            if bought[line] >= 0:
                used = enter(places, items, rows, used, bought[line])
                shared += places[bought[line]] < cart_size
        # Rates fade from the shopper's own last visit, so a long absence does not erase their habits.
        weight_60, weight_14 = 0.5 ** ((age - away) / 60), 0.5 ** ((age - away) / 14)
        overlap = shared * shared / (size * max(cart_size, 1))
        for line in range(starts[entry], starts[entry + 1]):
            if bought[line] >= 0:
                place = places[bought[line]]
                if rows[place, s.OWN + s.OWN_COUNT] == 0:
                    rows[place, s.OWN + s.OWN_DAYS] = 1 + age
                    rows[place, s.OWN + s.OWN_VISITS] = 1 / (1 + visits)
                rows[place, s.OWN + s.OWN_COUNT] += 1
                rows[place, s.OWN + s.OWN_60] += weight_60
                rows[place, s.OWN + s.OWN_14] += weight_14
                rows[place, s.OWN + s.OVERLAP] += overlap
                rows[place, s.OWN + s.DUE] = 1 + age  # for now, the age of the oldest purchase
        visits, lines = visits + 1, lines + size
        total_60, total_14, total_overlap = (
            total_60 + weight_60,
            total_14 + weight_14,
            total_overlap + overlap,
        )

    distinct = familiar = 0
    for place in range(used):
        count, since = rows[place, s.OWN + s.OWN_COUNT], rows[place, s.OWN + s.OWN_DAYS]
        if count > 0:
            distinct, familiar = distinct + 1, familiar + (place < cart_size)
            # The shopper's own intervals, with the item's usual one counted as one more.
            interval = (rows[place, s.OWN + s.DUE] - since + traits[items[place], s.GAP]) / count
            rows[place, s.OWN + s.DUE] = since / (1 + interval)
            rows[place, s.OWN + s.OWN_DAYS] = 1 / since
            rows[place, s.OWN + s.OWN_RATE] = count / (visits + 1)
            rows[place, s.OWN + s.OWN_60] /= total_60 + 1
            rows[place, s.OWN + s.OWN_14] /= total_14 + 1
            rows[place, s.OWN + s.OVERLAP] /= total_overlap + 0.2
    profile[0] = visits
    profile[1] = lines / max(visits, 1)
    profile[2] = 1 + away
    profile[3] = familiar / (cart_size + 1)
    profile[4] = 1 - distinct / max(lines, 1)
    profile[5] = (age - away) / max(visits - 1, 1)
    return used
