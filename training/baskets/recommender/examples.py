"""The head's examples: later purchases, read through evidence that has not seen them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from app.arrays import Bools, Floats, Ints
from app.baskets.recommender.reader import SignalReader
from app.baskets.recommender.shortlist import Shortlists
from app.baskets.recommender.signals import APPEAL, PRIOR
from training.baskets.evaluation import K, best_gain
from training.baskets.recommender.moments import Batch, Moment, Timeline, anonymous, draw_moments, in_batches

_BATCH = 64
X = dict(tail=0.1, stale=0.5, known=0.6, sp=0.5)
_TAIL_DRAWS = 64
_EMPTY = 0.06


class Examples(NamedTuple):
    """Some carts, all anonymous or all with history, each with its candidates padded to one length."""

    signals: Tensor  # bfloat16 [carts, candidates, signals]; the head takes logarithms, so it is fine enough
    bought: Tensor  # bool [carts, candidates]
    weights: Tensor  # [carts, candidates], in the cross-entropy; zero for padding
    gains: Tensor  # [carts], what one hit is worth in the ranking loss


def draw_examples(
    reader: SignalReader, timeline: Timeline, cut: int, end: int, count: int, rng: np.random.Generator
) -> Iterator[Examples]:
    """`count` carts from the entries `cut` to `end`, each seen at an arbitrary moment."""
    ledger = timeline.ledger
    entries = np.sort(np.resize(rng.permutation(np.arange(cut, end)), count))
    shown = rng.integers(1, ledger.sizes[entries] + 1) * (rng.random(count) > _EMPTY)
    moments = draw_moments(ledger, entries, shown, rng)
    # A live shop's history is fresh, while a shop that imports now and then has it as of the last import.
    stale = rng.random(count) < X["stale"]
    named = (rng.random(count) < X["known"]) & (timeline.visits(entries, np.where(stale, cut, entries))[1] > 0)

    def batches(chosen: Bools) -> Iterator[list[Moment]]:
        return in_batches([moments[place] for place in np.flatnonzero(chosen)], _BATCH)

    for batch in batches(~named):
        yield from _examples(reader, batch, anonymous(batch, K), rng)
    for chosen, frozen_at in ((named & ~stale, None), (named & stale, cut)):
        for batch in batches(chosen):
            yield from _examples(reader, batch, timeline.known(batch, K, frozen_at), rng)


def _examples(
    reader: SignalReader, moments: list[Moment], asked: Batch, rng: np.random.Generator
) -> Iterator[Examples]:
    length, item_count = reader.wanted(asked.queries[0]), len(reader.evidence.traits)
    found = reader.read(*asked)
    listed = _padded(found, moments, np.ones(len(found.items)), length)
    yield listed._replace(gains=torch.from_numpy(1 / best_gain(moments)).float())

    # Filters and long lists reach past the shortlist, so some carts also show a weighted sample of the tail.
    places = np.flatnonzero(rng.random(len(moments)) < X["tail"])
    if length == item_count or not len(places):
        return
    reach = np.sqrt(reader.evidence.traits[:, APPEAL] + 1e-9, dtype=float)
    reach /= reach.sum()
    half = length // 2
    queries, weights = [], []
    for place, drawn in zip(places, rng.choice(item_count, (len(places), half), p=reach), strict=True):
        rest, shortlisted = moments[place].rest, found.items[found.bounds[place] : found.bounds[place + 1]]
        missed = rest[~np.isin(rest, shortlisted) & (reach[rest] > reach.min())]
        only = np.union1d(np.setdiff1d(drawn, np.concatenate([rest, shortlisted])), missed[:half])
        queries.append(asked.queries[place]._replace(only=only.astype(np.int32)))
        weights.append(max(len(missed) / half, 1))
    tail = reader.read(queries, asked.histories, asked.now)
    missing = _padded(tail, [moments[place] for place in places], 1 / (1 - (1 - reach[tail.items]) ** half), length)
    cart = _cart_weights([moments[place] for place in places])
    hit = torch.from_numpy(cart * weights).float()[:, None]
    yield missing._replace(weights=torch.where(missing.bought, hit, missing.weights))


def _cart_weights(moments):
    return np.array([(len(moment.cart) + 1.0) ** -X["sp"] for moment in moments])


def _padded(found: Shortlists, moments: Sequence[Moment], weights: Floats, length: int) -> Examples:
    filled = np.arange(length) < np.diff(found.bounds)[:, None]
    signals = np.zeros((*filled.shape, found.signals.shape[1]), np.float32)
    signals[:, :, PRIOR] = 1e-9
    items, spread = np.full(filled.shape, -1), np.zeros(filled.shape)
    signals[filled], items[filled], spread[filled] = found.signals, found.items, weights
    bought = np.array([(row[:, None] == moment.rest).any(1) for row, moment in zip(items, moments, strict=True)])
    return Examples(
        torch.from_numpy(signals).bfloat16(),
        torch.from_numpy(bought),
        torch.from_numpy(spread * _cart_weights(moments)[:, None]).float(),
        torch.zeros(len(moments)),
    )
