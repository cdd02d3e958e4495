"""Examples from history: who was known on some past day, and who then bought within the horizon."""

import numpy as np

from app.core.arrays import Floats
from app.core.baskets import TrainingData
from app.core.catalogue import Catalogue
from app.core.clock import Clock
from app.core.errors import NotEnoughData
from app.propensity.columns import Column
from app.propensity.history import FEATURES, features
from training.influence import limit_orders, without_catch_alls
from training.propensity.examples import MIN_PER_OUTCOME, Examples, sample
from training.propensity.item_features import ItemFeatures
from training.run import Run

_SNAPSHOTS = 32


class Snapshots:
    def __init__(self, sales: TrainingData, catalogue: Catalogue, horizon_days: int) -> None:
        sales = without_catch_alls(sales)
        baskets, clock = sales.baskets, Clock.of(sales.baskets.day)
        known = (baskets.shopper >= 0) & (baskets.sizes > 0)
        if not known.any():
            raise NotEnoughData(
                "No purchase names its shopper. "
                "Import orders with a customer column (`--column shopper_id=HEADER`)."
            )
        known &= np.isfinite(baskets.day)
        if not known.any():
            raise NotEnoughData(
                "No shopper's purchase has a date. Import orders with a time column (`--column time=HEADER`)."
            )
        # By the calendar. All other days are on the shop's clock.
        self.first_day = float(baskets.day[known][0])
        baskets = baskets.on(clock)
        self._days = baskets.day[known]
        self._buyers = baskets.shopper[known]
        self.horizon_days = horizon_days
        self.opening = float(self._days[0])
        self.newest = float(baskets.day[-1])
        if self.newest - self.opening < horizon_days:
            span = int(self.newest - self.opening)
            shorter = f", or pass `--horizon-days {span // 3}`" if span >= 3 else ""
            raise NotEnoughData(
                f"The shoppers' history spans {span} days of trade, too few to see who buys again within "
                f"{horizon_days}. Import older orders{shorter}."
            )
        self.histories = baskets.by_shopper()
        self.item_features = ItemFeatures(limit_orders(sales).on(clock), catalogue, horizon_days)
        self.dates = self._dates()

    def examples(self, most: int, run: Run) -> Examples:
        """Period p is the snapshot of `dates[p]`."""
        baskets, bounds = self.histories.baskets, self.histories.bounds
        joined = np.where(np.diff(bounds) > 0, baskets.day[bounds[:-1].clip(max=len(baskets) - 1)], np.inf)
        # The newest snapshot sets the level and tests the model, so it gets the most room.
        shares = 0.95 ** np.arange(len(self.dates))
        shares[0] *= 3
        rng, parts = run.rng("snapshots"), []
        for period, date in enumerate(self.dates):
            run.progress("Reading shoppers' histories", period + 1, len(self.dates))
            shoppers = np.flatnonzero(joined <= date)
            room = int(most * shares[period] / shares[period:].sum())
            shoppers = shoppers[sample(len(shoppers), room, rng)]
            most -= len(shoppers)
            as_of = np.full(len(shoppers), date)
            item_features = self.item_features.at(date)
            spans = bounds[shoppers], bounds[shoppers + 1]
            rows = features(baskets, *spans, as_of, self.horizon_days, self.opening, item_features)
            first, end = np.searchsorted(self._days, [date, date + self.horizon_days], "right")
            labels = np.isin(shoppers, self._buyers[first:end])
            parts.append((rows, labels, shoppers, np.full(len(shoppers), period)))
        columns = [Column(name) for name in (*FEATURES, *self.item_features.names)]
        rows, labels, groups, periods = (np.concatenate(part) for part in zip(*parts, strict=True))
        lags = (self.dates[0] - self.dates) / self.horizon_days
        examples = Examples(columns, rows, labels, groups, periods, lags)
        self._check(examples)
        return examples

    def _dates(self) -> Floats:
        """Newest first. A time when no known shopper bought teaches nothing, and is passed over."""
        newest = self.newest - self.horizon_days
        stride = max(1, min(self.horizon_days // 4, int(newest - self.opening) // 8))
        stride += stride % 7 == 0  # else every snapshot would fall on one weekday
        dates = newest - stride * np.arange((newest - self.opening) // stride + 1)
        first, end = (np.searchsorted(self._days, dates + ahead, "right") for ahead in (0, self.horizon_days))
        return np.append(newest, dates[1:][(end > first)[1:]])[:_SNAPSHOTS]

    def _check(self, examples: Examples) -> None:
        buyers, others = (
            len(np.unique(examples.groups[examples.labels == label])) for label in (True, False)
        )
        if buyers + others < 2 * MIN_PER_OUTCOME:
            raise NotEnoughData(
                f"Only {len(np.unique(examples.groups))} shoppers were known {self.horizon_days} days "
                "before the newest transaction. Import more orders, or pass a shorter `--horizon-days`."
            )
        if buyers < MIN_PER_OUTCOME:
            raise NotEnoughData(
                f"Only {buyers} shoppers bought again within {self.horizon_days} days, and {MIN_PER_OUTCOME} "
                "are needed. Import more orders, or pass a longer `--horizon-days`."
            )
        if others < MIN_PER_OUTCOME:
            raise NotEnoughData(
                f"Only {others} shoppers ever stayed away for {self.horizon_days} days, and "
                f"{MIN_PER_OUTCOME} are needed. Import more orders, or pass a shorter `--horizon-days`."
            )
