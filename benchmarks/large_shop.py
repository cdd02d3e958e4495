"""A simulated chain of any size, on plain arrays: a long tail of items, in aisles that shoppers favour."""

from dataclasses import dataclass

import numpy as np

from app.core.arrays import offsets
from app.core.baskets import Baskets, TrainingData

_AISLE = 50
_FIRST_DAY = 19_700


@dataclass(frozen=True)
class LargeShop:
    transactions: int
    items: int
    mean_size: float = 7
    seed: int = 0

    def sales(self) -> TrainingData:
        rng, count = np.random.default_rng(self.seed), self.transactions
        aisles, shoppers = max(1, self.items // _AISLE), max(1, count // 10)
        shopper = (shoppers * rng.random(count) ** 1.5).astype(np.int32)
        favourites = (aisles * rng.random((shoppers, 4)) ** 3).astype(np.int32)
        sizes = np.ceil(rng.gamma(2, self.mean_size / 2, count)).astype(np.int64)
        rows = np.repeat(np.arange(count, dtype=np.int64), sizes)
        # Runs of lines come from one aisle: a favourite of the shopper, or any.
        run = np.cumsum((rng.random(len(rows)) < 0.3) | (np.diff(rows, prepend=-1) > 0)) - 1
        favourite, anywhere = rng.integers(8, size=run[-1] + 1), aisles * rng.random(run[-1] + 1) ** 2
        aisle = np.where(
            favourite[run] < 4, favourites[shopper[rows], favourite[run] % 4], anywhere[run].astype(int)
        )
        place = (_AISLE * rng.random(len(rows)) ** 2.5).astype(int)
        rows, items = np.divmod(
            np.unique(rows * self.items + (aisle * _AISLE + place) % self.items), self.items
        )
        sold, codes = np.unique(items, return_inverse=True)
        prices = (1 + items % 20).astype(np.float32)
        baskets = Baskets(
            day=_FIRST_DAY + np.sort(rng.random(count)) * 365,
            shopper=np.unique(shopper, return_inverse=True)[1].astype(np.int32),
            store=np.full(count, -1, np.int32),
            spend=np.bincount(rows, prices, count).astype(np.float64),
            returned=np.zeros(count),
            units=np.bincount(rows).astype(np.float64),
            starts=offsets(np.bincount(rows)),
            items=codes.astype(np.int32),
        )
        return TrainingData(baskets, [f"sku-{item:07}" for item in sold], [], np.ones_like(prices), prices)
