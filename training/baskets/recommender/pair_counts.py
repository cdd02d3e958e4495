"""Counts how often items are bought together, and keeps each item's strongest pairs."""

from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from app.baskets.recommender.features import CONFIDENCE, PAIR_COUNT, SIMILARITY
from app.baskets.recommender.similarity import most_similar
from app.baskets.recommender.top_k import int64, keep_highest, sort_key
from app.core.arrays import Floats, Ints, offsets
from app.core.jit import jit_no_alloc
from training.baskets.recommender.item_features import TrainingWindow, faded

SHRINK = np.array([10, 5, 5, 5])
"""Baskets added below the line of the four rules that are counted: confidence, share, recent and latest."""
_HALF_LIVES = np.array([np.inf, 90, 14, 3])
_RULES = len(SHRINK)
_SIMILAR = 24


class SimilarItems(NamedTuple):
    """The items that most resemble each one."""

    items: Ints  # [items, similar items]
    cosines: Floats


class Neighbours(NamedTuple):
    """As in `NeighbourGraph`."""

    starts: Ints
    neighbours: Ints
    pair_features: Floats


class PairSums(NamedTuple):
    """What some purchases add up to, for a later count to go on from."""

    starts: Ints  # int64
    neighbours: Ints  # int32
    sums: Floats  # float32 [pairs, rules]
    presence: Floats  # [items, rules]; the weight of each item's baskets
    co_purchases: Floats  # [items]; the other items in those baskets

    @classmethod
    def empty(cls, count: int) -> Self:
        pairs = np.zeros(count + 1, np.int64), np.zeros(0, np.int32), np.zeros((0, _RULES), np.float32)
        return cls(*pairs, np.zeros((count, _RULES)), np.zeros(count))

    def after(self, days: float) -> Self:
        left = faded(days, _HALF_LIVES).astype(np.float32)
        return self._replace(sums=self.sums * left, presence=self.presence * left)


class _Counts(NamedTuple):
    basket_starts: Ints
    basket_items: Ints
    holder_starts: Ints
    holders: Ints  # the baskets that hold each item
    votes: Floats  # [baskets, rules]; what a basket adds to each of its pairs
    inverses: Floats  # [items, rules]; one over the weight of an item's baskets
    mix: Floats  # [rules]; their say in which neighbours are kept
    rarity: Floats  # [items]; keeps the best sellers from filling every list


def count_pairs(
    past: TrainingWindow,
    terms: sp.csr_array,
    room: int,
    earlier: PairSums | None = None,
    borrowed: PairSums | None = None,
) -> tuple[Neighbours, Floats, Floats]:
    """The pairs with their rules and similarity, and the `presence` and `co_purchases` of `PairSums`."""
    count, sizes = past.item_count, past.baskets.sizes
    earlier, borrowed = earlier or PairSums.empty(count), borrowed or PairSums.empty(count)
    by_item = past.baskets.matrix(count).T.tocsr()
    weights = faded(past.ages[:, None], _HALF_LIVES)
    # A pair means less in a large basket, where everything meets everything.
    weights[:, 2:] *= (sizes[:, None] / sizes.mean() + 0.5) ** -0.5
    presence = by_item @ weights + earlier.presence + borrowed.presence
    weights[:, 1] /= np.maximum(sizes - 1, 1)
    sold = presence[:, 0]
    totals = _Counts(
        past.baskets.starts,
        past.baskets.items,
        by_item.indptr.astype(np.int64),
        by_item.indices.astype(np.int32),
        weights.astype(np.float32),
        (1 / (presence + SHRINK)).astype(np.float32),
        np.array([1, sizes.mean() / 2, 1, 0.5], np.float32),
        ((sold + 10.0) ** -0.4).astype(np.float32),
    )
    bestsellers = np.argsort(-sold, kind="stable")[: np.count_nonzero(sold)]
    similar = SimilarItems(*most_similar(terms, np.arange(count), bestsellers, _SIMILAR + 1))
    similar.cosines[sold == 0] = 0

    room = min(room, count)
    starts = np.zeros(count + 1, np.int64)
    out = Neighbours(
        starts, np.empty(count * room, np.int32), np.zeros((count * room, PAIR_COUNT), np.float32)
    )
    counts = np.zeros((count, _RULES + 1), np.float32)
    touched, keys = np.empty(count + 1, np.int32), np.empty(count, np.int64)
    _count_pairs(totals, (earlier, borrowed), similar, room, counts, touched, keys, out)
    found = Neighbours(starts, out.neighbours[: starts[-1]], out.pair_features[: starts[-1]])
    return found, presence, by_item @ (sizes - 1.0) + earlier.co_purchases + borrowed.co_purchases


def sum_pairs(past: TrainingWindow, terms: sp.csr_array, room: int) -> PairSums:
    (starts, neighbours, features), presence, co_purchases = count_pairs(past, terms, room)
    sums = features[:, CONFIDENCE : CONFIDENCE + _RULES]
    sums = sums * np.repeat((presence + SHRINK).astype(np.float32), np.diff(starts), 0)
    bought = sums[:, 0] > 0  # the others are only similar
    return PairSums(offsets(bought)[starts], neighbours[bought], sums[bought], presence, co_purchases)


@jit_no_alloc
def _count_pairs(
    totals: _Counts,
    given: tuple[PairSums, PairSums],
    similar: SimilarItems,
    room: int,
    counts: Floats,
    touched: Ints,
    keys: Ints,
    out: Neighbours,
) -> None:
    """One item at a time: count its pairs, add similar items, and keep the `room` strongest pairs."""
    basket_starts, basket_items, holder_starts, holders, votes, inverses, mix, rarity = totals
    starts, neighbours, pair_features = out
    for item in range(len(counts)):
        size = int64(0)
        counts[item, 0] = 1  # so that it never meets itself
        for known in given:
            for pair in range(known.starts[item], known.starts[item + 1]):
                touched[size] = other = known.neighbours[pair]
                size += counts[other, 0] == 0
                for rule in range(_RULES):
                    counts[other, rule] += known.sums[pair, rule]
        for position in range(holder_starts[item], holder_starts[item + 1]):
            basket = holders[position]
            for line in range(basket_starts[basket], basket_starts[basket + 1]):
                touched[size] = other = basket_items[line]
                size += counts[other, 0] == 0
                for rule in range(_RULES):
                    counts[other, rule] += votes[basket, rule]
        for rank in range(similar.items.shape[1]):
            if similar.cosines[item, rank] > 0:
                touched[size] = other = similar.items[item, rank]
                size += counts[other, 0] == 0
                counts[other, _RULES] = similar.cosines[item, rank]
        for slot in range(size):
            other, strength = touched[slot], 0.0
            for rule in range(_RULES):
                counts[other, rule] *= inverses[item, rule]
                strength += mix[rule] * counts[other, rule]
            keys[slot] = sort_key(strength * rarity[other] + counts[other, _RULES], other)
        starts[item + 1] = starts[item] + keep_highest(keys, size, room)
        for pair in range(starts[item], starts[item + 1]):
            neighbours[pair] = kept = keys[pair - starts[item]]
            for rule in range(_RULES):
                pair_features[pair, CONFIDENCE + rule] = counts[kept, rule]
            pair_features[pair, SIMILARITY] = counts[kept, _RULES]
        touched[size] = item
        for slot in range(size + 1):
            for column in range(_RULES + 1):
                counts[touched[slot], column] = 0
