"""The paper's two random steps: corrupting a basket, and drawing one from a chance for each item."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.core.arrays import Bools, Floats, Ints, gather, offsets
from app.core.jit import jit

# An item that is in every basket is always dropped, yet a basket of such items must keep one.
_MIN_CHANCE = 1e-30


@dataclass(frozen=True)
class ItemSets:
    """Basket b holds items[starts[b] : starts[b + 1]]."""

    starts: Ints
    items: Ints

    @classmethod
    def of(cls, rows: list[Ints]) -> Self:
        return cls(offsets([len(row) for row in rows]), np.concatenate(rows))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def rows_of_items(self) -> Ints:
        """The basket of each entry of `items`."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def take(self, rows: Ints) -> Self:
        starts, positions = gather(self.starts, rows)
        return type(self)(starts, self.items[positions])

    def support(self, item_count: int) -> Floats:
        """The share of baskets that hold each item."""
        return (np.bincount(self.items, minlength=item_count) / len(self)).astype(np.float32)


def corrupt(baskets: ItemSets, support: Floats, rng: np.random.Generator) -> ItemSets:
    """Equation 2: drop each item with a chance equal to its support, rejecting an empty result."""
    kept = np.flatnonzero(_keep_some(baskets.starts, 1 - support[baskets.items], rng))
    return ItemSets(np.searchsorted(kept, baskets.starts), baskets.items[kept])


def draw(chances: Floats, rng: np.random.Generator) -> ItemSets:
    """Independent Bernoulli draws from chances of shape (baskets, items), rejecting an empty result."""
    count, item_count = chances.shape
    starts = np.arange(count + 1) * item_count
    kept = np.flatnonzero(_keep_some(starts, chances.ravel(), rng))
    return ItemSets(np.searchsorted(kept, starts), (kept % item_count).astype(np.int32))


@jit
def _keep_some(starts: Ints, chances: Floats, rng: np.random.Generator) -> Bools:
    """Keep each entry with its chance, given that each row keeps at least one.

    Retrying an empty row could take for ever, so its second try is drawn from the distribution that
    retrying would end in: until an entry is kept, each chance is divided by that of keeping any of the rest.
    """
    kept = np.zeros(len(chances), np.bool_)
    for row in range(len(starts) - 1):
        start, end = starts[row], starts[row + 1]
        for entry in range(start, end):
            kept[entry] = rng.random() < chances[entry]
        if kept[start:end].any():
            continue
        given_none_yet = np.empty(end - start)
        any_of_rest = 0.0
        for entry in range(end - 1, start - 1, -1):
            chance = max(float(chances[entry]), _MIN_CHANCE)
            any_of_rest = chance + (1 - chance) * any_of_rest
            given_none_yet[entry - start] = chance / any_of_rest
        found = False
        for entry in range(start, end):
            kept[entry] = rng.random() < (chances[entry] if found else given_none_yet[entry - start])
            found = found or kept[entry]
    return kept
