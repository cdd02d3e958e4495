"""Adds up, for one request, what the cart and the shopper's favourites say about the items they touch."""

from typing import NamedTuple, Self

import numpy as np

from app.baskets.recommender import features as f
from app.baskets.recommender.neighbours import PROXIES, NeighbourGraph
from app.baskets.recommender.top_k import unsigned
from app.core.arrays import Floats, Ints
from app.core.jit import jit_no_alloc


class Accumulator(NamedTuple):
    """A row per touched item, in order of arrival.

    Nothing is cleared between requests, so their cost is free of the catalogue's size: an item has a row only
    if its place is below the number in use and points back at it.
    """

    slots: Ints  # uint32 [items]
    items: Ints  # int32 [items]
    rows: Floats  # float32 [items, ROW_WIDTH]
    keys: Ints  # int64 [items], for choosing
    context: Floats  # float32, CART and SHOPPER

    @classmethod
    def blank(cls, count: int) -> Self:
        return cls(
            np.zeros(count, np.uint32),
            np.zeros(count, np.int32),
            np.empty((count, f.ROW_WIDTH), np.float32),
            np.empty(count, np.int64),
            np.empty(f.CART_COUNT + f.SHOPPER_COUNT, np.float32),
        )


class Bags(NamedTuple):
    """The input of the `Encoder`."""

    items: Ints  # int64
    starts: Ints  # int64
    sizes: Floats  # float32
    weights: Floats  # float32


@jit_no_alloc
def add_item(slots: Ints, items: Ints, rows: Floats, used: int, item: int) -> int:
    """Give the item a row if it has none, and return the number of rows now in use."""
    slot = slots[unsigned(item)]
    if (slot >= used) | (items[slot] != item):
        slots[unsigned(item)], items[unsigned(used)] = used, item
        for column in range(f.ROW_WIDTH):
            rows[unsigned(used), column] = 0
        used += 1
    return used


@jit_no_alloc
def add_neighbours(
    graph: NeighbourGraph, accumulator: Accumulator, used: int, sources: int, at: int, bags: Bags, bag: int
) -> int:
    """Add up the neighbours of the first `sources` keys' rows in the columns from `at`, and fill their bag.

    Cart items count in full, and favourites by their share of the shopper's purchases.
    """
    starts, neighbours = graph.starts, graph.neighbours
    pair_features, has_sales = graph.pair_features, graph.has_sales
    slots, items, rows, keys, _ = accumulator
    total, size, bagged = 1e-9, 0.0, bags.starts[bag]
    for source in range(sources):
        total += rows[keys[source], f.OWN_60]
    for source in range(sources):
        item = items[keys[source]]
        strength = 1.0 if at == f.SUMS else rows[keys[source], f.OWN_60] / total
        for rank in range(PROXIES):
            proxy = graph.proxies[item, rank]
            weight = np.float32(graph.shares[item, rank] * strength)
            if weight == 0:
                break
            bags.items[bagged], bags.weights[bagged] = proxy, weight * (1 if at == f.SUMS else sources)
            size = size + bags.weights[bagged]
            bagged = bagged + 1
            for pair in range(unsigned(starts[proxy]), unsigned(starts[proxy + 1])):
                if not has_sales[unsigned(neighbours[pair])]:
                    continue
                used = add_item(slots, items, rows, used, neighbours[pair])
                row = rows[slots[unsigned(neighbours[pair])]]
                values = pair_features[pair]
                for column in range(f.PAIR_COUNT):
                    value = weight * values[column]
                    row[unsigned(at + column)] += value
                    if at == f.SUMS:
                        row[f.PEAKS + column] = max(row[f.PEAKS + column], value)
    bags.sizes[bag], bags.starts[bag + 1] = size, bagged
    return used
