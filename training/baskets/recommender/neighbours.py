"""Each item's nearest neighbours, with what the baskets say about every such pair."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch

from app.baskets.recommender.features import CONFIDENCE, EASE, LIFT, PAIR_COUNT, REVERSE, SIMILARITY
from app.baskets.recommender.similarity import most_similar, term_vectors, terms_of
from app.baskets.recommender.top_k import int64, keep_highest, sort_key
from app.core.arrays import Floats, Ints
from app.core.catalogue import UNLISTED, Catalogue
from app.core.jit import jit_no_alloc
from training.baskets.config import RecommenderConfig
from training.baskets.recommender.ease import ease_weights
from training.baskets.recommender.item_features import TrainingWindow

_SIMILAR = 24
_MAX_PREFIX = 20
_SHRINK = np.array([10, 5, 5, 5])
"""Baskets added below the line of the four rules that are counted: confidence, share, recent and latest."""
_RULES = len(_SHRINK)


class SimilarItems(NamedTuple):
    """The items that most resemble each one."""

    items: Ints  # [items, similar items]
    cosines: Floats


class Neighbours(NamedTuple):
    """As in `NeighbourGraph`."""

    starts: Ints
    neighbours: Ints
    pair_features: Floats


class _Counts(NamedTuple):
    basket_starts: Ints
    basket_items: Ints
    holder_starts: Ints
    holders: Ints  # the baskets that hold each item
    votes: Floats  # [baskets, rules]; what a basket adds to each of its pairs
    inverses: Floats  # [items, rules]; one over the weight of an item's baskets
    mix: Floats  # [rules]; their say in which neighbours are kept
    rarity: Floats  # [items]; keeps the best sellers from filling every list


def describe(items: Sequence[str], catalogue: Catalogue) -> sp.csr_array:
    """Items by their terms. The start of a code counts too, since shops and makers number a range alike."""

    def terms(item: str) -> list[Hashable]:
        prefixes = (("code", item[:length]) for length in range(2, min(len(item), _MAX_PREFIX) + 1))
        return [*terms_of(catalogue.get(item, UNLISTED)), *prefixes]

    return term_vectors(map(terms, items))


def find_neighbours(
    past: TrainingWindow, prices: Floats, terms: sp.csr_array, config: RecommenderConfig, device: torch.device
) -> Neighbours:
    count, sizes = past.item_count, past.baskets.sizes
    baskets = past.baskets.matrix(count)
    totals = _totals(past, baskets.T.tocsr())
    sold = np.diff(totals.holder_starts)
    bestsellers = np.argsort(-sold, kind="stable")[: np.count_nonzero(sold)]
    similar = SimilarItems(*most_similar(terms, np.arange(count), bestsellers, _SIMILAR + 1))
    similar.cosines[sold == 0] = 0

    room = min(config.neighbours, count)
    found = Neighbours(
        np.zeros(count + 1, np.int64),
        np.empty(count * room, np.int32),
        np.zeros((count * room, PAIR_COUNT), np.float32),
    )
    scratch = (
        np.zeros((count, _RULES + 1), np.float32),
        np.empty(count + 1, np.int32),
        np.empty(count, np.int64),
    )
    _count_pairs(totals, similar, room, *scratch, found)
    starts = found.starts
    neighbours = found.neighbours[: starts[-1]]
    pair_features = found.pair_features[: starts[-1]]

    sources = np.repeat(np.arange(count, dtype=np.int32), np.diff(starts))
    together = pair_features[:, CONFIDENCE] / totals.inverses[sources, 0]
    co_purchases = past.per_item(past.per_line(sizes - 1.0)).astype(np.float32)
    by_chance = co_purchases[sources] * co_purchases[neighbours] / max(co_purchases.sum(), 1)
    pair_features[:, LIFT] = np.maximum(np.log((together + 1) / (by_chance + 1)), 0)
    pair_features[:, REVERSE] = together * totals.inverses[neighbours, 0]
    # Flavours and colours of one product cost the same.
    ratio = prices[sources] / prices[neighbours]
    pair_features[:, SIMILARITY] *= 0.25 + 0.75 * np.minimum(ratio, 1 / ratio) ** 4

    weights = past.fading(90) / np.sqrt(sizes + 2)
    baskets.data *= past.per_line(np.sqrt(weights / weights.mean()))
    pairs = sp.csr_array((pair_features[:, CONFIDENCE], neighbours, starts), (count, count))
    pair_features[:, EASE] = ease_weights(baskets, pairs, config.ridge, device)
    return Neighbours(starts, neighbours, pair_features)


def _totals(past: TrainingWindow, by_item: sp.csr_array) -> _Counts:
    sizes = past.baskets.sizes
    # A pair means less in a large basket, where everything meets everything.
    damping = (sizes / sizes.mean() + 0.5) ** -0.5
    weights = [np.ones(len(past)), past.fading(90), damping * past.fading(14), damping * past.fading(3)]
    presence = np.column_stack(weights)
    votes = presence.astype(np.float32)
    votes[:, 1] /= np.maximum(sizes - 1, 1)
    return _Counts(
        past.baskets.starts,
        past.baskets.items,
        by_item.indptr.astype(np.int64),
        by_item.indices.astype(np.int32),
        votes,
        (1 / (by_item @ presence + _SHRINK)).astype(np.float32),
        np.array([1, sizes.mean() / 2, 1, 0.5], np.float32),
        ((np.diff(by_item.indptr) + 10.0) ** -0.4).astype(np.float32),
    )


@jit_no_alloc
def _count_pairs(
    totals: _Counts,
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
