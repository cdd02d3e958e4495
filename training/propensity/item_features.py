"""What each item says about its buyers, from the purchases up to a given day."""

from collections import Counter

import numpy as np

from app.core.arrays import Bools, Floats, Ints
from app.core.baskets import TrainingData
from app.core.catalogue import UNLISTED, Catalogue

_NAMES = (
    "popularity_of_items",
    "items_in_season",
    "repurchase_rate_of_items",
    "return_visit_rate_of_items",
    "burstiness_of_items",
)
_CATEGORIES = 8
_PRIOR_LINES = 30  # an item with fewer lines than this is mostly taken for an average one
_SEASON_DAYS = 21
_WEEKS = 26


class ItemFeatures:
    def __init__(self, sales: TrainingData, catalogue: Catalogue, horizon_days: int) -> None:
        baskets = sales.baskets
        self._horizon = horizon_days
        self._count = len(sales.items)
        self._items = baskets.items
        self._days = np.repeat(baskets.day, baskets.sizes)
        shoppers = np.repeat(baskets.shopper, baskets.sizes)
        self._known = shoppers >= 0
        pairs = shoppers.astype(np.int64) * self._count + self._items
        self._again = self._known.copy()
        self._again[np.unique(pairs, return_index=True)[1]] = False
        self._came_back = np.repeat(
            _days_to_next(baskets.day, baskets.shopper, baskets.sizes) <= horizon_days, baskets.sizes
        )

        categories = [catalogue.get(item, UNLISTED).category for item in sales.items]
        lines: Counter[str] = Counter()
        for category, sold in zip(categories, np.bincount(self._items, minlength=self._count), strict=True):
            if category:
                lines[category] += int(sold)
        largest = [category for category, _ in lines.most_common(_CATEGORIES)]
        self._categories = [np.array([own == category for own in categories]) for category in largest]
        self.names = [*_NAMES, *(f"share_of_items_in_{category}" for category in largest)]

    def at(self, day: float) -> Floats:
        """(items, features), each relative to the shop's average so that it holds across dates."""
        season, settled, end = np.searchsorted(
            self._days, [day - _SEASON_DAYS, day - self._horizon, day], "right"
        )
        sold = np.bincount(self._items[:end], minlength=self._count)
        item_features = [
            np.log((sold + 1) / (sold @ sold / max(end, 1) + 1)),
            self._lift(np.arange(end) >= season, np.ones(end, bool)),
            self._lift(self._again[:end], self._known[:end]),
            self._lift(self._came_back[:settled], self._known[:settled] & np.isfinite(self._days[:settled])),
            self._burstiness(end, day),
        ]
        return np.column_stack(item_features + self._categories).astype(np.float32)

    def _burstiness(self, end: int, day: float) -> Floats:
        """High for an item that sells in a few weeks only, as one on offer does."""
        start = np.searchsorted(self._days, day - 7 * _WEEKS, "right")
        weeks = ((day - self._days[start:end]) // 7).astype(np.int64).clip(max=_WEEKS - 1)
        sold = np.bincount(self._items[start:end] * np.int64(_WEEKS) + weeks, minlength=self._count * _WEEKS)
        sold = sold.reshape(self._count, _WEEKS)
        totals = sold.sum(1)
        shares = sold.sum(0) / max(end - start, 1)
        steady = totals**2 * (shares @ shares) + totals
        return np.asarray(np.log((np.square(sold).sum(1) + _PRIOR_LINES) / (steady + _PRIOR_LINES)))

    def _lift(self, hits: Bools, counted: Bools) -> Floats:
        """Per item, how far the share of hits among its oldest lines lies above the shop's."""
        items = self._items[: len(hits)][counted]
        hits = hits[counted]
        excess = np.bincount(items, hits - hits.sum() / max(len(hits), 1), self._count)
        return excess / (np.bincount(items, minlength=self._count) + _PRIOR_LINES)


def _days_to_next(day: Floats, shopper: Ints, sizes: Ints) -> Floats:
    """From each dated purchase to its shopper's next one; infinite if there is none."""
    chosen = np.flatnonzero((shopper >= 0) & (sizes > 0) & np.isfinite(day))
    chosen = chosen[np.argsort(shopper[chosen], kind="stable")]
    waits = np.full(len(day), np.inf)
    waits[chosen[:-1]] = np.where(np.diff(shopper[chosen]) == 0, np.diff(day[chosen]), np.inf)
    return waits
