"""The price at which each item has usually sold lately. It stands in where the catalogue has none."""

from typing import NamedTuple, Self

import numpy as np

from app.core.arrays import Floats, Ints, offsets

RECENT_BUYERS = 30


class UsualPrices(NamedTuple):
    prices: Floats  # float64
    buyers: Ints  # int32; how many paid it, and 0 where there is no price

    @classmethod
    def unknown(cls, count: int) -> Self:
        return cls(np.zeros(count), np.zeros(count, np.int32))

    @classmethod
    def of(cls, items: Ints, buyers: Ints, prices: Floats, count: int, recent: int = RECENT_BUYERS) -> Self:
        """From lines, oldest first: what most of an item's newest buyers paid, or in a tie the newer."""
        lines = np.flatnonzero(prices > 0)[::-1]
        pairs = items[lines].astype(np.int64) << 32 | buyers[lines]
        lines = lines[np.sort(np.unique(pairs, return_index=True)[1])]  # each buyer's newest
        lines = lines[np.argsort(items[lines], kind="stable")]
        age = np.arange(len(lines)) - offsets(np.bincount(items[lines], minlength=count))[items[lines]]
        lines = lines[age < recent]

        distinct, price_codes = np.unique(prices[lines], return_inverse=True)
        pairs = items[lines].astype(np.int64) << 32 | price_codes
        _, first, votes = np.unique(pairs, return_index=True, return_counts=True)
        order = np.lexsort((first, -votes))
        sold, best = np.unique(items[lines[first[order]]], return_index=True)
        usual = cls.unknown(count)
        usual.prices[sold] = as_typed(distinct[price_codes[first[order[best]]]])
        usual.buyers[sold] = votes[order[best]]
        return usual

    def padded(self, count: int) -> Self:
        more = (0, count - len(self.prices))
        return type(self)(np.pad(self.prices, more), np.pad(self.buyers, more))


def as_typed(values: Floats) -> Floats:
    """Widened through its shortest text, a float32 2.55 stays 2.55."""
    distinct, at = np.unique(values, return_inverse=True)
    return distinct.astype(str).astype(np.float64)[at]
