"""Each item's nearest neighbours, with what the baskets say about every such pair."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch

from app.arrays import Floats, Ints
from app.baskets.recommender.likeness import most_alike, term_vectors, terms_of
from app.baskets.recommender.loops import int64, keep_highest, sort_key, vectorised
from app.baskets.recommender.signals import CONFIDENCE, EASE, LIFT, LIKENESS, LINK_COUNT, REVERSE
from app.catalogue import UNLISTED, Catalogue
from training.baskets.recommender.config import RecommenderConfig
from training.baskets.recommender.ease import ease_weights
from training.baskets.recommender.traits import Past

_KIN = 24
_LONGEST_PREFIX = 20
_SHRINK = np.array([10, 5, 5, 5])
"""Baskets added below the line of the four rules that are counted: confidence, share, recent and latest."""
_RULES = len(_SHRINK)


class Kin(NamedTuple):
    """The items that most resemble each one."""

    items: Ints  # [items, kin]
    cosines: Floats


class Links(NamedTuple):
    """As in `Evidence`."""

    starts: Ints
    neighbours: Ints
    links: Floats


class _Census(NamedTuple):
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
        prefixes = (("code", item[:length]) for length in range(2, min(len(item), _LONGEST_PREFIX) + 1))
        return [*terms_of(catalogue.get(item, UNLISTED)), *prefixes]

    return term_vectors(map(terms, items))


def item_links(
    past: Past, prices: Floats, terms: sp.csr_array, config: RecommenderConfig, device: torch.device
) -> Links:
    count, sizes = past.item_count, past.ledger.sizes
    baskets = past.ledger.matrix(count)
    census = _census(past, baskets.T.tocsr())
    sold = np.diff(census.holder_starts)
    bestsellers = np.argsort(-sold, kind="stable")[: np.count_nonzero(sold)]
    kin = Kin(*most_alike(terms, np.arange(count), bestsellers, _KIN + 1))
    kin.cosines[sold == 0] = 0

    room = min(config.neighbours, count)
    found = Links(
        np.zeros(count + 1, np.int64),
        np.empty(count * room, np.int32),
        np.zeros((count * room, LINK_COUNT), np.float32),
    )
    scratch = (
        np.zeros((count, _RULES + 1), np.float32),
        np.empty(count + 1, np.int32),
        np.empty(count, np.int64),
    )
    _count_pairs(census, kin, room, *scratch, found)
    starts = found.starts
    neighbours, links = found.neighbours[: starts[-1]], found.links[: starts[-1]]

    sources = np.repeat(np.arange(count, dtype=np.int32), np.diff(starts))
    together = links[:, CONFIDENCE] / census.inverses[sources, 0]
    company = past.per_item(past.per_line(sizes - 1.0)).astype(np.float32)
    by_chance = company[sources] * company[neighbours] / max(company.sum(), 1)
    links[:, LIFT] = np.maximum(np.log((together + 1) / (by_chance + 1)), 0)
    links[:, REVERSE] = together * census.inverses[neighbours, 0]
    # Flavours and colours of one product cost the same.
    ratio = prices[sources] / prices[neighbours]
    links[:, LIKENESS] *= 0.25 + 0.75 * np.minimum(ratio, 1 / ratio) ** 4

    weights = past.fading(90) / np.sqrt(sizes + 2)
    baskets.data *= past.per_line(np.sqrt(weights / weights.mean()))
    pairs = sp.csr_array((links[:, CONFIDENCE], neighbours, starts), (count, count))
    links[:, EASE] = ease_weights(baskets, pairs, config.ridge, device)
    return Links(starts, neighbours, links)


def _census(past: Past, by_item: sp.csr_array) -> _Census:
    sizes = past.ledger.sizes
    # A pair means less in a large basket, where everything meets everything.
    damping = (sizes / sizes.mean() + 0.5) ** -0.5
    weights = [np.ones(len(past)), past.fading(90), damping * past.fading(14), damping * past.fading(3)]
    presence = np.column_stack(weights)
    votes = presence.astype(np.float32)
    votes[:, 1] /= np.maximum(sizes - 1, 1)
    return _Census(
        past.ledger.starts,
        past.ledger.items,
        by_item.indptr.astype(np.int64),
        by_item.indices.astype(np.int32),
        votes,
        (1 / (by_item @ presence + _SHRINK)).astype(np.float32),
        np.array([1, sizes.mean() / 2, 1, 0.5], np.float32),
        ((np.diff(by_item.indptr) + 10.0) ** -0.4).astype(np.float32),
    )


@vectorised
def _count_pairs(
    census: _Census, kin: Kin, room: int, counts: Floats, met: Ints, keys: Ints, out: Links
) -> None:
    """One item at a time: count its company, add its kin, and keep the `room` strongest pairs."""
    basket_starts, basket_items, holder_starts, holders, votes, inverses, mix, rarity = census
    starts, neighbours, links = out
    for item in range(len(counts)):
        size = int64(0)
        counts[item, 0] = 1  # so that it never meets itself
        for position in range(holder_starts[item], holder_starts[item + 1]):
            basket = holders[position]
            for line in range(basket_starts[basket], basket_starts[basket + 1]):
                met[size] = other = basket_items[line]
                size += counts[other, 0] == 0
                for rule in range(_RULES):
                    counts[other, rule] += votes[basket, rule]
        for rank in range(kin.items.shape[1]):
            if kin.cosines[item, rank] > 0:
                met[size] = other = kin.items[item, rank]
                size += counts[other, 0] == 0
                counts[other, _RULES] = kin.cosines[item, rank]
        for place in range(size):
            other, strength = met[place], 0.0
            for rule in range(_RULES):
                counts[other, rule] *= inverses[item, rule]
                strength += mix[rule] * counts[other, rule]
            keys[place] = sort_key(strength * rarity[other] + counts[other, _RULES], other)
        starts[item + 1] = starts[item] + keep_highest(keys, size, room)
        for link in range(starts[item], starts[item + 1]):
            neighbours[link] = kept = keys[link - starts[item]]
            for rule in range(_RULES):
                links[link, CONFIDENCE + rule] = counts[kept, rule]
            links[link, LIKENESS] = counts[kept, _RULES]
        met[size] = item
        for place in range(size + 1):
            for column in range(_RULES + 1):
                counts[met[place], column] = 0
