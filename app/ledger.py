"""Transactions as arrays: what training and serving both hand to a model."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.sparse as sp

from app.arrays import Floats, Ints, gather, offsets
from app.clock import Clock


@dataclass(frozen=True)
class Ledger:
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
        """Shares this ledger's memory."""
        return self._with(slice(count), self.starts[: count + 1], self.items[: self.starts[count]])

    def purchases(self) -> Self:
        """Shares this ledger's items, since the entries that it leaves out have none."""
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
        ones = np.ones(len(self.items), np.float32)
        return sp.csr_array((ones, self.items, self.starts), (len(self), item_count), copy=True)

    def by_shopper(self) -> "Histories":
        """Group the entries by shopper code, keeping their order and leaving guests out."""
        known = np.flatnonzero(self.shopper >= 0)
        grouped = self.take(known[np.argsort(self.shopper[known], kind="stable")])
        return Histories(grouped, offsets(np.bincount(grouped.shopper)))


@dataclass(frozen=True)
class Histories:
    """Shopper s owns the entries bounds[s] to bounds[s + 1] of the ledger, oldest first; maybe none."""

    ledger: Ledger
    bounds: Ints  # int64

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def on(self, clock: Clock) -> Self:
        return replace(self, ledger=self.ledger.on(clock))


@dataclass(frozen=True)
class Sales:
    """A shop's transactions, oldest first, with the texts behind their codes. It holds no shopper ids."""

    ledger: Ledger
    items: list[str]  # sorted; each was purchased at least once
    stores: list[str]  # sorted
    quantities: Floats  # float32 per purchased item, in step with ledger.items
    prices: Floats  # float32 unit prices, likewise; NaN when not given

    def on(self, clock: Clock) -> Self:
        return replace(self, ledger=self.ledger.on(clock))

    def take(self, rows: Ints) -> Self:
        _, lines = gather(self.ledger.starts, rows)
        return replace(
            self, ledger=self.ledger.take(rows), quantities=self.quantities[lines], prices=self.prices[lines]
        )
