"""Adds up, for one request, what the cart and the shopper's favourites say about the items they touch."""

from typing import NamedTuple, Self

import numpy as np

from app.arrays import Floats, Ints
from app.baskets.recommender import signals as s
from app.baskets.recommender.evidence import STAND_INS, Evidence
from app.baskets.recommender.loops import unsigned, vectorised


class Tally(NamedTuple):
    """A row per touched item, in order of arrival.

    Nothing is cleared between requests, so their cost is free of the catalogue's size: an item has a row only
    if its place is below the number in use and points back at it.
    """

    places: Ints  # uint32 [shelf]
    items: Ints  # int32 [shelf]
    rows: Floats  # float32 [shelf, TALLY_WIDTH]
    keys: Ints  # int64 [shelf], for choosing
    context: Floats  # float32, CART and SHOPPER

    @classmethod
    def blank(cls, count: int) -> Self:
        return cls(
            np.zeros(count, np.uint32),
            np.zeros(count, np.int32),
            np.empty((count, s.TALLY_WIDTH), np.float32),
            np.empty(count, np.int64),
            np.empty(s.CART_COUNT + s.SHOPPER_COUNT, np.float32),
        )


class Bags(NamedTuple):
    """The input of the `Encoder`."""

    items: Ints  # int64
    starts: Ints  # int64
    sizes: Floats  # float32
    weights: Floats  # float32


@vectorised
def enter(places: Ints, items: Ints, rows: Floats, used: int, item: int) -> int:
    """Give the item a row if it has none, and return the number of rows now in use."""
    place = places[unsigned(item)]
    if (place >= used) | (items[place] != item):
        places[unsigned(item)], items[unsigned(used)] = used, item
        for column in range(s.TALLY_WIDTH):
            rows[unsigned(used), column] = 0
        used += 1
    return used


@vectorised
def spread(evidence: Evidence, tally: Tally, used: int, sources: int, at: int, bags: Bags, bag: int) -> int:
    """Add the links of the rows named by the first `sources` keys to the columns from `at`, and bag them.

    Cart items count in full, and favourites by their share of the shopper's purchases.
    """
    starts, neighbours, links, has_sales = (
        evidence.starts,
        evidence.neighbours,
        evidence.links,
        evidence.has_sales,
    )
    places, items, rows, keys, _ = tally
    total, size, bagged = 1e-9, 0.0, bags.starts[bag]
    for source in range(sources):
        total += rows[keys[source], s.OWN_60]
    for source in range(sources):
        item = items[keys[source]]
        strength = 1.0 if at == s.SUMS else rows[keys[source], s.OWN_60] / total
        for rank in range(STAND_INS):
            stand_in, weight = (
                evidence.stand_ins[item, rank],
                np.float32(evidence.shares[item, rank] * strength),
            )
            if weight == 0:
                break
            bags.items[bagged], bags.weights[bagged] = stand_in, weight * (1 if at == s.SUMS else sources)
            size, bagged = size + bags.weights[bagged], bagged + 1
            for link in range(unsigned(starts[stand_in]), unsigned(starts[stand_in + 1])):
                if not has_sales[unsigned(neighbours[link])]:
                    continue
                used = enter(places, items, rows, used, neighbours[link])
                row, values = rows[places[unsigned(neighbours[link])]], links[link]
                for column in range(s.LINK_COUNT):
                    value = weight * values[column]
                    row[unsigned(at + column)] += value
                    if at == s.SUMS:
                        row[s.PEAKS + column] = max(row[s.PEAKS + column], value)
    bags.sizes[bag], bags.starts[bag + 1] = size, bagged
    return used
