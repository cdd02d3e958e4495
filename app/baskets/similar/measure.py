"""How alike two items are, from 0 to 1: by their buyers and baskets, names and categories, and prices."""

from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from app.baskets.recommender.top_k import unsigned
from app.core.arrays import Floats, Ints
from app.core.jit import jit_no_alloc

HABITS = ("quantity", "basket_size", "repeats")
_HABIT_WEIGHTS = (0.7, 0.35, 0.35)
_PRICE_WEIGHT = 1.1
_UNKNOWN_PRICE_GAP = 0.3
_CONTENT_WEIGHT = 0.6


class Behaviour(NamedTuple):
    """What a version stores of each item's sales. It is all zeros for an item that has none."""

    vectors: Ints  # int8 [items, width], a quarter of the memory to read in each request
    scales: Floats  # float32; to length one, and then down for an item of few sales
    habits: Floats  # float32 [items, HABITS]; logarithms, against the shop's usual

    @classmethod
    def of(cls, vectors: Floats, sales: Ints | Floats, habits: Floats | None = None) -> Self:
        peaks = np.abs(vectors).max(1, initial=1e-9, keepdims=True)
        rounded = np.round(vectors * (127 / peaks))
        scales = sales / (sales + 5) / np.maximum(np.linalg.norm(rounded, axis=1), 1)
        habits = np.zeros((len(sales), len(HABITS))) if habits is None else habits
        return cls(rounded.astype(np.int8), scales.astype(np.float32), habits.astype(np.float32))


class ItemVectors(NamedTuple):
    vectors: Ints  # as in `Behaviour`, and only of the trained items
    scales: Floats  # of all items
    habits: Floats
    prices: Floats  # float64; NaN if unknown
    starts: Ints  # int64; item i has terms[starts[i] : starts[i + 1]], sorted
    terms: Ints  # int32
    weights: Floats  # float32, of length one for each item

    @classmethod
    def of(cls, behaviour: Behaviour, prices: Floats, content: sp.csr_array | None = None) -> Self:
        content = sp.csr_array((len(prices), 1)) if content is None else content.sorted_indices()
        sparse = (
            content.indptr.astype(np.int64),
            content.indices.astype(np.int32),
            content.data.astype(np.float32),
        )
        return cls(*behaviour, prices, *sparse)


NO_VECTORS = ItemVectors.of(Behaviour.of(np.zeros((0, 1)), np.zeros(0)), np.zeros(0))


@jit_no_alloc
def similarity(items: ItemVectors, item: int, other: int) -> float:
    vectors, scales, habits, prices, starts, _, _ = items
    one, two = unsigned(item), unsigned(other)
    gap = abs(prices[one] - prices[two]) / (prices[one] + prices[two])
    distance, alike = _PRICE_WEIGHT * (gap if gap >= 0 else _UNKNOWN_PRICE_GAP), 0.0
    if scales[one] > 0 and scales[two] > 0:
        product = np.int32(0)
        for column in range(vectors.shape[1]):
            product = np.int32(product + np.int32(vectors[one, column]) * np.int32(vectors[two, column]))
        alike = max(float(product) * scales[one] * scales[two], 0.0)
        for habit in range(len(_HABIT_WEIGHTS)):
            distance += _HABIT_WEIGHTS[habit] * abs(habits[one, habit] - habits[two, habit])

    alike /= (1 + distance / 2) ** 2
    if starts[item] < starts[item + 1]:
        # Distance weighs less here, or within a broad category it would drown out the sales.
        alike += _CONTENT_WEIGHT * (_content(items, item, other) / (1 + distance / 6) - alike)
    return min(alike, 1.0)


@jit_no_alloc
def sameness(items: ItemVectors, item: int, other: int) -> float:
    """What variety avoids. Sales count only for want of names, since complements share buyers too."""
    is_described = items.starts[item] < items.starts[item + 1]
    return _content(items, item, other) if is_described else similarity(items, item, other)


@jit_no_alloc
def _content(items: ItemVectors, item: int, other: int) -> float:
    starts, terms, weights = items.starts, items.terms, items.weights
    at, other_at, cosine = starts[item], starts[other], 0.0
    while at < starts[item + 1] and other_at < starts[other + 1]:
        term, other_term = terms[at], terms[other_at]
        if term == other_term:
            cosine += weights[at] * weights[other_at]
        at, other_at = at + (term <= other_term), other_at + (other_term <= term)
    return cosine


@jit_no_alloc
def similarities(items: ItemVectors, asking: Ints, offered: Ints, out: Floats) -> None:
    """`offered` and `out` have a row for each of the asking items."""
    for row in range(len(asking)):
        for column in range(offered.shape[1]):
            out[row, column] = similarity(items, asking[row], offered[row, column])
