"""Labelled rows, from a table or from snapshots of history."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from app.core.arrays import Bools, Floats, Ints
from app.propensity.columns import Column

MIN_PER_OUTCOME = 5
"""Rows of each outcome that a model needs."""


@dataclass(frozen=True)
class Examples:
    columns: list[Column]
    rows: Floats  # (examples, columns), as Column.number gives them
    labels: Bools
    groups: Ints  # examples of one group, such as a shopper's, never lie on both sides of a split
    periods: Ints  # 0 for the newest snapshot and for all of a table; each has a purchase rate of its own
    lags: Floats | None = None  # per period, how many horizons it lies before the newest; None for a table

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def from_history(self) -> bool:
        return self.lags is not None

    @property
    def minority_count(self) -> int:
        """How many have the less common outcome."""
        return int(min(self.labels.sum(), (~self.labels).sum()))

    def take(self, chosen: Ints | Bools) -> Self:
        arrays = {name: getattr(self, name)[chosen] for name in ("rows", "labels", "groups", "periods")}
        return replace(self, **arrays)

    def folds(self, count: int, rng: np.random.Generator) -> Ints:
        """A fold per example. Groups are dealt in order of their purchase rate, so the folds are alike."""
        group = np.unique(self.groups, return_inverse=True)[1]
        rates = np.bincount(group, self.labels) / np.bincount(group)
        folds = np.empty(len(rates), np.int64)
        folds[np.lexsort((rng.random(len(rates)), rates))] = np.arange(len(rates)) % count
        return folds[group]


def sample(count: int, most: int, rng: np.random.Generator) -> Ints:
    """At most `most` of the positions below `count`, in order."""
    return np.arange(count) if count <= most else np.sort(rng.choice(count, most, replace=False))
