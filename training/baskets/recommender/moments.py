"""Past purchases replayed as requests: part of a basket in the cart, and only what was known by then."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from app import limits
from app.arrays import Ints, offsets
from app.baskets.query import Query
from app.baskets.recommender.reader import NOTHING
from app.ledger import Histories, Ledger


class Moment(NamedTuple):
    entry: int  # the purchase's position in the ledger
    cart: Ints
    rest: Ints  # what the shopper went on to add


class Batch(NamedTuple):
    """The arguments of `Recommender.recommend`."""

    queries: list[Query]
    histories: Histories | None
    now: float


def draw_moments(ledger: Ledger, entries: Ints, shown: Ints, rng: np.random.Generator) -> list[Moment]:
    """Put `shown` random items of each entry in its cart."""
    moments = []
    for entry, count in zip(entries.tolist(), shown.tolist(), strict=True):
        basket = rng.permutation(ledger.items[ledger.starts[entry] : ledger.starts[entry + 1]])
        moments.append(Moment(entry, np.sort(basket[:count]), basket[count:]))
    return moments


def anonymous(moments: Sequence[Moment], k: int) -> Batch:
    return Batch([Query(moment.cart, k, NOTHING) for moment in moments], None, 0.0)


def in_batches(moments: list[Moment], size: int) -> Iterator[list[Moment]]:
    return (moments[start : start + size] for start in range(0, len(moments), size))


class Timeline:
    """Finds what the store would have held of a shopper at any point of a ledger."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._stride = len(ledger) + 1
        self._visits = np.sort(ledger.shopper.astype(np.int64) * self._stride + np.arange(len(ledger)))

    def visits(self, entries: Ints, before: Ints) -> tuple[Ints, Ints]:
        """Where the earlier visits of each entry's shopper end, and how many of them a request would read."""
        shoppers = self.ledger.shopper[entries].astype(np.int64)
        first = np.searchsorted(self._visits, shoppers * self._stride)
        end = np.searchsorted(self._visits, shoppers * self._stride + before)
        return end, np.where(shoppers < 0, 0, np.minimum(end - first, limits.HISTORY))

    def known(self, moments: Sequence[Moment], k: int, frozen_at: int | None = None) -> Batch:
        """Requests that name their shoppers. History ends before each purchase, or before `frozen_at`.

        They share the clock of the newest, so a batch should span a short time.
        """
        entries = np.array([moment.entry for moment in moments])
        before = entries if frozen_at is None else np.full_like(entries, frozen_at)
        end, counts = self.visits(entries, before)
        bounds = offsets(counts)
        visits = self._visits[np.repeat(end - bounds[1:], counts) + np.arange(bounds[-1])]
        histories = Histories(self.ledger.take(visits % self._stride), bounds)
        queries = [Query(moment.cart, k, NOTHING, shopper=place) for place, moment in enumerate(moments)]
        return Batch(queries, histories, float(self.ledger.day[max(before.max() - 1, 0)]))
