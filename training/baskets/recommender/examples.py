"""The ranker's examples: later purchases, read through neighbours that have not seen them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from app.baskets.recommender.candidates import Candidates
from app.baskets.recommender.extractor import FeatureExtractor
from app.baskets.recommender.features import FORECAST, PRIOR
from app.core.arrays import Floats, Ints
from training.baskets.evaluation import K, best_gain
from training.baskets.recommender import partial_baskets
from training.baskets.recommender.partial_baskets import HistoryLookup, PartialBasket, RequestBatch, anonymous

_BATCH = 64
_EMPTY, _NAMED, _STALE, _TAIL = 0.06, 0.6, 0.5, 0.1
"""The shares of carts that are empty, name their shopper, have an old history, and also show the tail."""


class Examples(NamedTuple):
    """Carts that are all anonymous or all not, with their candidates padded to a fixed number."""

    features: Tensor  # bfloat16 [carts, candidates, features]: half the memory, and fine under a logarithm
    bought: Tensor  # [carts, candidates] booleans
    weights: Tensor  # of each candidate in the cross-entropy; zero for padding
    gains: Tensor  # [carts]; what one hit is worth in the listwise loss


def draw_examples(
    extractor: FeatureExtractor,
    lookup: HistoryLookup,
    cut: int,
    end: int,
    count: int,
    rng: np.random.Generator,
) -> Iterator[Examples]:
    """About `count` carts from the entries `cut` to `end`, each a random part of its basket."""
    baskets, fold = lookup.baskets, np.arange(cut, end)
    # A cart that names a shopper with no history is dropped. Were it made anonymous, guests and newcomers
    # would outweigh regulars among the anonymous carts, and they shop differently.
    returning = np.mean([lookup.visits(fold, before)[1] > 0 for before in (fold, np.full_like(fold, cut))])
    count = round(count / (1 - _NAMED * (1 - returning)))
    entries = np.sort(np.resize(rng.permutation(fold), count))
    shown = rng.integers(1, baskets.sizes[entries] + 1) * (rng.random(count) > _EMPTY)
    partials = partial_baskets.draw(baskets, entries, shown, rng)
    # A live shop's history is fresh, while a shop that imports now and then has it as of the last import.
    stale = rng.random(count) < _STALE
    named = rng.permutation(count) < int(_NAMED * count)
    known = named & (lookup.visits(entries, np.where(stale, cut, entries))[1] > 0)
    for chosen, frozen_at in ((~named, None), (known & ~stale, None), (known & stale, cut)):
        for batch in partial_baskets.in_batches([partials[slot] for slot in np.flatnonzero(chosen)], _BATCH):
            asked = lookup.known(batch, K, frozen_at) if known[chosen].any() else anonymous(batch, K)
            found = extractor.read(*asked)
            yield _examples(
                found, batch, np.ones(len(found.items)), 1 / best_gain(batch), extractor.wanted(K)
            )
            yield from _tail(extractor, batch, asked, found, rng)


def _tail(
    extractor: FeatureExtractor,
    partials: list[PartialBasket],
    asked: RequestBatch,
    listed: Candidates,
    rng: np.random.Generator,
) -> Iterator[Examples]:
    """Filters and long lists reach past the candidates, so some carts show a weighted sample of the rest."""
    slots = np.flatnonzero(rng.random(len(partials)) < _TAIL)
    length = extractor.wanted(K)
    eligible, half = extractor.graph.eligible, length // 2
    if length >= len(extractor.graph.bestsellers) or not len(slots):
        return
    proposal = np.sqrt(extractor.graph.item_features[:, FORECAST] + 1e-9, dtype=float) * eligible
    proposal /= proposal.sum()
    queries, hit_weights = [], []
    for slot, drawn in zip(slots, rng.choice(len(proposal), (len(slots), half), p=proposal), strict=True):
        rest = partials[slot].rest
        selected = listed.items[listed.bounds[slot] : listed.bounds[slot + 1]]
        hits = rest[eligible[rest] & ~np.isin(rest, selected)]
        misses: Ints = np.setdiff1d(drawn, np.concatenate([rest, selected]))
        queries.append(asked.queries[slot]._replace(only=np.union1d(misses, hits[:half]).astype(np.int32)))
        hit_weights.append(max(len(hits) / half, 1))
    found = extractor.read(queries, asked.histories, asked.now)
    chosen = [partials[slot] for slot in slots]
    miss_weights = 1 / (1 - (1 - proposal[found.items]) ** half)
    examples = _examples(found, chosen, miss_weights, np.zeros(len(chosen)), length)
    for row, (partial, weight) in enumerate(zip(chosen, hit_weights, strict=True)):
        examples.weights[row, examples.bought[row]] = weight * _importance(partial)
    yield examples


def _examples(
    found: Candidates, partials: Sequence[PartialBasket], weights: Floats, gains: Floats, length: int
) -> Examples:
    filled = np.arange(length) < np.diff(found.bounds)[:, None]
    features = np.zeros((*filled.shape, found.features.shape[1]), np.float32)
    features[:, :, PRIOR] = 1e-9
    items = np.full(filled.shape, -1)
    padded = np.zeros(filled.shape, np.float32)
    features[filled], items[filled], padded[filled] = found.features, found.items, weights
    bought = [(row[:, None] == partial.rest).any(1) for row, partial in zip(items, partials, strict=True)]
    padded *= np.array([_importance(partial) for partial in partials], np.float32)[:, None]
    return Examples(
        torch.from_numpy(features).bfloat16(),
        torch.from_numpy(np.array(bought)),
        torch.from_numpy(padded),
        torch.from_numpy(gains).float(),
    )


def _importance(partial: PartialBasket) -> float:
    """Large carts would drown out the rest. A weight that depends only on the cart keeps calibration."""
    return float((len(partial.cart) + 1) ** -0.5)
