"""The head's examples: later purchases, read through evidence that has not seen them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.baskets.recommender.reader import SignalReader, visits_of
from app.baskets.recommender.shortlist import Shortlists
from app.baskets.recommender.signals import APPEAL, PRIOR, SIGNALS
from training.baskets.recommender.moments import Batch, Moment, Timeline, anonymous, draw_moments, in_batches

_BATCH = 64
X = dict(neg=24, tail=0.15, stale=0.5, known=0.6, sp=0.5)
_TAIL_DRAWS = 12
_EMPTY = 0.06


class Examples(NamedTuple):
    signals: Floats  # float32 [rows, SIGNALS]
    known: Bools  # whether the shopper's signals are there
    bought: Bools
    weights: Floats


def draw_examples(
    reader: SignalReader, timeline: Timeline, cut: int, end: int, count: int, rng: np.random.Generator
) -> Examples:
    """About `count` carts from the entries `cut` to `end`, each seen at an arbitrary moment."""
    ledger = timeline.ledger
    entries = np.sort(np.resize(rng.permutation(np.arange(cut, end)), count))
    shown = rng.integers(1, ledger.sizes[entries] + 1) * (rng.random(count) > _EMPTY)
    moments = draw_moments(ledger, entries, shown, rng)
    has_history = [
        visits_of(query, histories) != (0, 0)
        for b in in_batches(moments, 1024)
        for queries, histories, _ in [timeline.known(b, 0)]
        for query in queries
    ]
    has_old = [
        visits_of(query, histories) != (0, 0)
        for b in in_batches(moments, 1024)
        for queries, histories, _ in [timeline.known(b, 0, cut)]
        for query in queries
    ]
    stale = rng.random(count) < X["stale"]
    named = (rng.random(count) < X["known"]) & np.where(stale, has_old, has_history)
    parts: list[Examples] = []
    for kind, chosen in enumerate((~named, named & ~stale, named & stale)):
        for batch in in_batches([moments[place] for place in np.flatnonzero(chosen)], _BATCH):
            asked = timeline.known(batch, 10, cut if kind == 2 else None) if kind else anonymous(batch, 10)
            parts += _examples(reader, batch, asked, rng)
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def _examples(
    reader: SignalReader, moments: list[Moment], asked: Batch, rng: np.random.Generator
) -> Iterator[Examples]:
    item_count = len(reader.evidence.traits)
    rests = np.concatenate(
        [place * item_count + moment.rest.astype(np.int64) for place, moment in enumerate(moments)]
    )
    cart_weights = np.array([(len(moment.cart) + 1.0) ** -X["sp"] for moment in moments])

    def rows(found: Shortlists, owners: Ints, kept: Bools, bought: Bools, weights: Floats) -> Examples:
        signals = np.zeros((kept.sum(), len(SIGNALS)), np.float32)
        signals[:, : found.signals.shape[1]] = found.signals[kept]
        known = np.full(len(signals), asked.histories is not None)
        return Examples(
            signals, known, bought[kept], (weights * cart_weights[owners])[kept].astype(np.float32)
        )

    found = reader.read(*asked)
    owners = np.repeat(np.arange(len(moments)), np.diff(found.bounds))
    listed = owners * item_count + found.items
    bought = np.isin(listed, rests)
    # Most candidates are plain misses. A sample of them, weighted up, teaches the same.
    priors = found.signals[:, PRIOR]
    chance = np.where(bought, 1, np.minimum(X["neg"] * priors / np.bincount(owners, priors)[owners], 1))
    yield rows(found, owners, rng.random(len(chance)) < chance, bought, 1 / chance)

    # Filters and long lists reach past the shortlist, so some carts also show a weighted sample of the tail.
    places = np.flatnonzero(rng.random(len(moments)) < X["tail"])
    if not len(places):
        return
    reach = np.sqrt(reader.evidence.traits[:, APPEAL], dtype=float)
    reach /= reach.sum()
    draws = rng.choice(item_count, (len(places), _TAIL_DRAWS), p=reach)
    queries = []
    for place, drawn in zip(places, draws, strict=True):
        only = np.union1d(drawn, moments[place].rest)
        only = only[reach[only] > 0].astype(np.int32)
        queries.append(asked.queries[place]._replace(only=only, k=len(only)))
    found = reader.read(queries, asked.histories, asked.now)
    owners = np.repeat(places, np.diff(found.bounds))
    pairs = owners * item_count + found.items
    bought = np.isin(pairs, rests)
    chance = np.where(bought, 1, 1 - (1 - reach[found.items]) ** _TAIL_DRAWS)
    yield rows(found, owners, ~np.isin(pairs, listed), bought, 1 / chance)
