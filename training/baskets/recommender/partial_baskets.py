"""Past purchases as requests: part of a basket in the cart, and only what was known by then."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from app.baskets.query import Query
from app.baskets.recommender.extractor import NOTHING
from app.core import limits
from app.core.arrays import Ints, chunks, offsets
from app.core.baskets import Baskets, Histories


class PartialBasket(NamedTuple):
    entry: int  # the purchase's position in `Baskets`
    cart: Ints
    rest: Ints  # what the shopper went on to add


class RequestBatch(NamedTuple):
    """The arguments of `Recommender.recommend`."""

    queries: list[Query]
    histories: Histories | None
    now: float


def draw(baskets: Baskets, entries: Ints, shown: Ints, rng: np.random.Generator) -> list[PartialBasket]:
    """Put `shown` random items of each entry in its cart."""
    partials = []
    for entry, count in zip(entries.tolist(), shown.tolist(), strict=True):
        basket = rng.permutation(baskets.items[baskets.starts[entry] : baskets.starts[entry + 1]])
        partials.append(PartialBasket(entry, np.sort(basket[:count]), basket[count:]))
    return partials


def anonymous(partials: Sequence[PartialBasket], k: int) -> RequestBatch:
    return RequestBatch([Query(partial.cart, k, NOTHING) for partial in partials], None, 0.0)


def in_batches(partials: list[PartialBasket], size: int) -> Iterator[list[PartialBasket]]:
    return (partials[chunk] for chunk in chunks(len(partials), size))


class HistoryLookup:
    """Finds what the database would have held of a shopper at the time of any of these baskets."""

    def __init__(self, baskets: Baskets) -> None:
        self.baskets = baskets
        self._stride = len(baskets) + 1
        self._visits = np.sort(baskets.shopper.astype(np.int64) * self._stride + np.arange(len(baskets)))

    def visits(self, entries: Ints, before: Ints) -> tuple[Ints, Ints]:
        """Where the earlier visits of each entry's shopper end, and how many of them a request would read."""
        shoppers = self.baskets.shopper[entries].astype(np.int64)
        first = np.searchsorted(self._visits, shoppers * self._stride)
        end = np.searchsorted(self._visits, shoppers * self._stride + before)
        return end, np.where(shoppers < 0, 0, np.minimum(end - first, limits.HISTORY))

    def known(self, partials: Sequence[PartialBasket], k: int, frozen_at: int | None = None) -> RequestBatch:
        """Requests that name their shoppers. History ends before each purchase, or before `frozen_at`.

        They share the clock of the newest, so a batch should span a short time.
        """
        entries = np.array([partial.entry for partial in partials])
        before = entries if frozen_at is None else np.full_like(entries, frozen_at)
        end, counts = self.visits(entries, before)
        bounds = offsets(counts)
        visits = self._visits[np.repeat(end - bounds[1:], counts) + np.arange(bounds[-1])]
        histories = Histories(self.baskets.take(visits % self._stride), bounds)
        queries = [Query(partial.cart, k, NOTHING, shopper=slot) for slot, partial in enumerate(partials)]
        return RequestBatch(queries, histories, float(self.baskets.day[max(before.max() - 1, 0)]))
