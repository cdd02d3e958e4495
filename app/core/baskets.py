"""Transactions as arrays: what training and serving both hand to a model."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.sparse as sp

from app.core.arrays import Floats, Ints, gather, offsets
from app.core.clock import Clock


@dataclass(frozen=True)
class Baskets:
    """One entry per transaction that was not cancelled. A pure return has no items."""

    day: Floats  # float64 days since 1970 in UTC; -inf when undated
    shopper: Ints  # int32 code; -1 for a guest
    store: Ints  # int32 code; -1 when not given
    spend: Floats  # float64, net of returns and discounts; lines with no price add nothing
    returned: Floats  # float64 units given back
    units: Floats  # float64 units purchased
    starts: Ints  # int64; entry t purchased items[starts[t] : starts[t + 1]]
    items: Ints  # int32 codes, distinct within an entry; -1 for an item outside the vocabulary

    def __len__(self) -> int:
        return len(self.day)

    @property
    def sizes(self) -> Ints:
        return np.diff(self.starts)

    def buyers(self) -> Ints:
        """Per entry, the shopper's code, or for a guest a code of its own."""
        fresh = self.shopper.max(initial=-1) + np.cumsum(self.shopper < 0)
        return np.where(self.shopper < 0, fresh, self.shopper)

    def take(self, rows: Ints) -> Self:
        starts, positions = gather(self.starts, rows)
        return self._with(rows, starts, self.items[positions])

    def first(self, count: int) -> Self:
        """Shares the memory of these."""
        return self._with(slice(count), self.starts[: count + 1], self.items[: self.starts[count]])

    def purchases(self) -> Self:
        """Shares the items of these, since the entries that it leaves out have none."""
        rows = np.flatnonzero(self.sizes)
        return self if len(rows) == len(self) else self._with(rows, offsets(self.sizes[rows]), self.items)

    def on(self, clock: Clock) -> Self:
        """With its days counted on that clock."""
        return replace(self, day=clock.at(self.day))

    def _with(self, rows: Ints | slice, starts: Ints, items: Ints) -> Self:
        per_entry = {
            name: column[rows] for name, column in vars(self).items() if name not in ("starts", "items")
        }
        return type(self)(**per_entry, starts=starts, items=items)

    def matrix(self, item_count: int) -> sp.csr_array:
        """Entries by items, sparse, with a one for each purchase."""
        return indicator_matrix(self.starts, self.items, item_count)

    def by_shopper(self) -> "Histories":
        """Group the entries by shopper code, keeping their order and leaving guests out."""
        known = np.flatnonzero(self.shopper >= 0)
        grouped = self.take(known[np.argsort(self.shopper[known], kind="stable")])
        return Histories(grouped, offsets(np.bincount(grouped.shopper)))


@dataclass(frozen=True)
class Histories:
    """Shopper s owns the entries bounds[s] to bounds[s + 1] of `baskets`, oldest first; maybe none."""

    baskets: Baskets
    bounds: Ints  # int64

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def on(self, clock: Clock) -> Self:
        return replace(self, baskets=self.baskets.on(clock))


def indicator_matrix(starts: Ints, items: Ints, item_count: int) -> sp.csr_array:
    ones = np.ones(len(items), np.float32)
    return sp.csr_array((ones, items, starts), (len(starts) - 1, item_count), copy=True)


def one_purchase(item: int) -> Histories:
    """A history with which to try a model out."""
    zero, one, bounds = np.zeros(1, np.int32), np.ones(1), np.arange(2, dtype=np.int64)
    return Histories(Baskets(20_000 * one, zero, zero - 1, one, one - 1, one, bounds, zero + item), bounds)


@dataclass(frozen=True)
class TrainingData:
    """A shop's transactions, oldest first, with the texts behind their codes. It holds no shopper ids."""

    baskets: Baskets
    items: list[str]  # sorted; each was purchased at least once
    stores: list[str]  # sorted
    quantities: Floats  # float32 per purchased item, in step with baskets.items
    prices: Floats  # float32 unit prices, likewise; NaN when not given

    def on(self, clock: Clock) -> Self:
        return replace(self, baskets=self.baskets.on(clock))

    def take(self, rows: Ints) -> Self:
        _, lines = gather(self.baskets.starts, rows)
        return replace(
            self,
            baskets=self.baskets.take(rows),
            quantities=self.quantities[lines],
            prices=self.prices[lines],
        )
