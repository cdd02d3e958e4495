"""The head's examples: later purchases, read through evidence that has not seen them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from app.arrays import Floats, Ints
from app.baskets.recommender.reader import SignalReader
from app.baskets.recommender.shortlist import Shortlists
from app.baskets.recommender.signals import FORECAST, PRIOR
from training.baskets.evaluation import K, best_gain
from training.baskets.recommender.moments import Batch, Moment, Timeline, anonymous, draw_moments, in_batches

_BATCH = 64
_EMPTY, _NAMED, _STALE, _TAIL = 0.06, 0.6, 0.5, 0.1
"""The shares of carts that are empty, name their shopper, have an old history, and also show the tail."""


class Examples(NamedTuple):
    """Carts that are all anonymous or all not, with their candidates padded to a fixed number."""

    signals: Tensor  # bfloat16 [carts, candidates, signals]: half the memory, and fine under a logarithm
    bought: Tensor  # [carts, candidates] booleans
    weights: Tensor  # of each candidate in the cross-entropy; zero for padding
    gains: Tensor  # [carts]; what one hit is worth in the listwise loss


def draw_examples(
    reader: SignalReader, timeline: Timeline, cut: int, end: int, count: int, rng: np.random.Generator
) -> Iterator[Examples]:
    """About `count` carts from the entries `cut` to `end`, each seen at an arbitrary moment."""
    ledger, fold = timeline.ledger, np.arange(cut, end)
    # A cart that names a shopper with no history is dropped. Were it made anonymous, guests and newcomers
    # would outweigh regulars among the anonymous carts, and they shop differently.
    returning = np.mean([timeline.visits(fold, before)[1] > 0 for before in (fold, np.full_like(fold, cut))])
    count = round(count / (1 - _NAMED * (1 - returning)))
    entries = np.sort(np.resize(rng.permutation(fold), count))
    shown = rng.integers(1, ledger.sizes[entries] + 1) * (rng.random(count) > _EMPTY)
    moments = draw_moments(ledger, entries, shown, rng)
    # A live shop's history is fresh, while a shop that imports now and then has it as of the last import.
    stale, named = rng.random(count) < _STALE, rng.permutation(count) < int(_NAMED * count)
    known = named & (timeline.visits(entries, np.where(stale, cut, entries))[1] > 0)
    for chosen, frozen_at in ((~named, None), (known & ~stale, None), (known & stale, cut)):
        for batch in in_batches([moments[place] for place in np.flatnonzero(chosen)], _BATCH):
            asked = timeline.known(batch, K, frozen_at) if known[chosen].any() else anonymous(batch, K)
            found = reader.read(*asked)
            yield _examples(found, batch, np.ones(len(found.items)), 1 / best_gain(batch), reader.wanted(K))
            yield from _tail(reader, batch, asked, found, rng)


def _tail(
    reader: SignalReader, moments: list[Moment], asked: Batch, listed: Shortlists, rng: np.random.Generator
) -> Iterator[Examples]:
    """Filters and long lists reach past the shortlist, so some carts show a weighted sample of the rest."""
    places, length = np.flatnonzero(rng.random(len(moments)) < _TAIL), reader.wanted(K)
    eligible, half = reader.evidence.eligible, length // 2
    if length >= len(reader.evidence.bestsellers) or not len(places):
        return
    reach = np.sqrt(reader.evidence.traits[:, FORECAST] + 1e-9, dtype=float) * eligible
    reach /= reach.sum()
    queries, hit_weights = [], []
    for place, drawn in zip(places, rng.choice(len(reach), (len(places), half), p=reach), strict=True):
        rest, shortlisted = moments[place].rest, listed.items[listed.bounds[place] : listed.bounds[place + 1]]
        hits = rest[eligible[rest] & ~np.isin(rest, shortlisted)]
        misses: Ints = np.setdiff1d(drawn, np.concatenate([rest, shortlisted]))
        queries.append(asked.queries[place]._replace(only=np.union1d(misses, hits[:half]).astype(np.int32)))
        hit_weights.append(max(len(hits) / half, 1))
    found, chosen = reader.read(queries, asked.histories, asked.now), [moments[place] for place in places]
    miss_weights = 1 / (1 - (1 - reach[found.items]) ** half)
    examples = _examples(found, chosen, miss_weights, np.zeros(len(chosen)), length)
    for row, (moment, weight) in enumerate(zip(chosen, hit_weights, strict=True)):
        examples.weights[row, examples.bought[row]] = weight * _importance(moment)
    yield examples


def _examples(
    found: Shortlists, moments: Sequence[Moment], weights: Floats, gains: Floats, length: int
) -> Examples:
    filled = np.arange(length) < np.diff(found.bounds)[:, None]
    signals = np.zeros((*filled.shape, found.signals.shape[1]), np.float32)
    signals[:, :, PRIOR] = 1e-9
    items, padded = np.full(filled.shape, -1), np.zeros(filled.shape, np.float32)
    signals[filled], items[filled], padded[filled] = found.signals, found.items, weights
    bought = [(row[:, None] == moment.rest).any(1) for row, moment in zip(items, moments, strict=True)]
    padded *= np.array([_importance(moment) for moment in moments], np.float32)[:, None]
    return Examples(
        torch.from_numpy(signals).bfloat16(),
        torch.from_numpy(np.array(bought)),
        torch.from_numpy(padded),
        torch.from_numpy(gains).float(),
    )


def _importance(moment: Moment) -> float:
    """Large carts would drown out the rest. A weight that depends only on the cart keeps calibration."""
    return float((len(moment.cart) + 1) ** -0.5)
