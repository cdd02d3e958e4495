"""Each item's nearest neighbours, with what the baskets say about every such pair."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch

from app.artifacts.bundle import Bundle
from app.baskets.item_index import group_codes
from app.baskets.recommender.features import (
    CONFIDENCE,
    EASE,
    ITEM_FEATURES,
    LIFT,
    PAIR_FEATURES,
    REVERSE,
    SIMILARITY,
)
from app.baskets.recommender.similarity import term_vectors, terms_of
from app.core.arrays import Floats, Ints
from app.core.catalogue import UNLISTED, Catalogue
from training.baskets.recommender.ease import ease_weights
from training.baskets.recommender.item_features import TrainingWindow
from training.baskets.recommender.pair_counts import SHRINK, Neighbours, PairSums, count_pairs
from training.baskets.recommender.variants import borrowed_pairs

_MAX_PREFIX = 20


class Described(NamedTuple):
    terms: sp.csr_array
    groups: Ints  # the first code of each item's group


def describe(items: Sequence[str], catalogue: Catalogue) -> Described:
    """Among the terms is the start of a code, since shops and makers number a range alike."""

    def terms(item: str) -> list[Hashable]:
        prefixes = (("code", item[:length]) for length in range(2, min(len(item), _MAX_PREFIX) + 1))
        return [*terms_of(catalogue.get(item, UNLISTED)), *prefixes]

    entries = [catalogue.get(item, UNLISTED) for item in items]
    return Described(term_vectors(map(terms, items)), group_codes(entries))


def find_neighbours(
    past: TrainingWindow, prices: Floats, described: Described, room: int, earlier: PairSums | None = None
) -> Neighbours:
    """With every pair feature but the EASE weight. `earlier` stands for the purchases before `past`."""
    borrowed = borrowed_pairs(past, described.groups)
    found, presence, co_purchases = count_pairs(past, described.terms, room, earlier, borrowed)
    starts, neighbours, pair_features = found
    sources = np.repeat(np.arange(past.item_count, dtype=np.int32), np.diff(starts))
    holders = (presence[:, 0] + SHRINK[0]).astype(np.float32)
    together = pair_features[:, CONFIDENCE] * holders[sources]
    co_purchases = co_purchases.astype(np.float32)
    by_chance = co_purchases[sources] * co_purchases[neighbours] / max(co_purchases.sum(), 1)
    pair_features[:, LIFT] = np.maximum(np.log((together + 1) / (by_chance + 1)), 0)
    pair_features[:, REVERSE] = together / holders[neighbours]
    # Flavours and colours of one product cost the same.
    ratio = prices[sources] / prices[neighbours]
    pair_features[:, SIMILARITY] *= 0.25 + 0.75 * np.minimum(ratio, 1 / ratio) ** 4
    return found


def graph_bundle(found: Neighbours, item_features: Floats, growth: Floats, newcomer_demand: float) -> Bundle:
    arrays = dict(zip(("starts", "neighbours", "links"), found, strict=True))
    names = {"item_features": ITEM_FEATURES, "pair_features": PAIR_FEATURES}
    return Bundle(
        arrays | {"traits": item_features, "growth": growth}, names | {"newcomer_demand": newcomer_demand}
    )


def add_ease_weights(found: Neighbours, past: TrainingWindow, ridge: float, device: torch.device) -> None:
    count = past.item_count
    weights = past.fading(90) / np.sqrt(past.baskets.sizes + 2)
    baskets = past.baskets.matrix(count)
    baskets.data *= past.per_line(np.sqrt(weights / weights.mean()))
    pairs = sp.csr_array((found.pair_features[:, CONFIDENCE], found.neighbours, found.starts), (count, count))
    found.pair_features[:, EASE] = ease_weights(baskets, pairs, ridge, device)
