"""Examples from history: who was known on some past day, and who then bought within the horizon."""

import numpy as np

from app.arrays import Floats
from app.catalogue import Catalogue
from app.clock import Clock
from app.errors import NotEnoughData
from app.ledger import Sales
from app.propensity.columns import Column
from app.propensity.history import FEATURES, features
from training.influence import limit_orders, without_catch_alls
from training.propensity.examples import FEWEST, Examples, sample
from training.propensity.traits import Traits
from training.run import Run

_SNAPSHOTS = 32


class Snapshots:
    def __init__(self, sales: Sales, catalogue: Catalogue, horizon_days: int) -> None:
        sales = without_catch_alls(sales)
        ledger, clock = sales.ledger, Clock.of(sales.ledger.day)
        known = (ledger.shopper >= 0) & (ledger.sizes > 0)
        if not known.any():
            raise NotEnoughData(
                "No purchase names its shopper. "
                "Import orders with a customer column (--column shopper_id=HEADER)."
            )
        known &= np.isfinite(ledger.day)
        if not known.any():
            raise NotEnoughData(
                "No shopper's purchase has a date. Import orders with a time column (--column time=HEADER)."
            )
        self.first_day = float(
            ledger.day[known][0]
        )  # by the calendar; all other days are on the shop's clock
        ledger = ledger.on(clock)
        self._days, self._buyers = ledger.day[known], ledger.shopper[known]
        self.horizon_days, self.opening, self.newest = (
            horizon_days,
            float(self._days[0]),
            float(ledger.day[-1]),
        )
        if self.newest - self.opening < horizon_days:
            span = int(self.newest - self.opening)
            shorter = f", or pass --horizon-days {span // 3}" if span >= 3 else ""
            raise NotEnoughData(
                f"The shoppers' history spans {span} days of trade, too few to see who buys again within "
                f"{horizon_days}. Import older orders{shorter}."
            )
        self.histories = ledger.by_shopper()
        self.traits = Traits(limit_orders(sales).on(clock), catalogue, horizon_days)
        self.dates = self._dates()

    def examples(self, most: int, run: Run) -> Examples:
        """Period p is the snapshot of `dates[p]`."""
        ledger, bounds = self.histories.ledger, self.histories.bounds
        joined = np.where(np.diff(bounds) > 0, ledger.day[bounds[:-1].clip(max=len(ledger) - 1)], np.inf)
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
            as_of, traits = np.full(len(shoppers), date), self.traits.at(date)
            rows = features(
                ledger, bounds[shoppers], bounds[shoppers + 1], as_of, self.horizon_days, self.opening, traits
            )
            first, end = np.searchsorted(self._days, [date, date + self.horizon_days], "right")
            parts.append(
                (rows, np.isin(shoppers, self._buyers[first:end]), shoppers, np.full(len(shoppers), period))
            )
        columns = [Column(name) for name in (*FEATURES, *self.traits.names)]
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
        if buyers + others < 2 * FEWEST:
            raise NotEnoughData(
                f"Only {len(np.unique(examples.groups))} shoppers were known {self.horizon_days} days "
                "before the newest transaction. Import more orders, or pass a shorter --horizon-days."
            )
        if buyers < FEWEST:
            raise NotEnoughData(
                f"Only {buyers} shoppers bought again within {self.horizon_days} days, and {FEWEST} "
                "are needed. Import more orders, or pass a longer --horizon-days."
            )
        if others < FEWEST:
            raise NotEnoughData(
                f"Only {others} shoppers ever stayed away for {self.horizon_days} days, and {FEWEST} "
                "are needed. Import more orders, or pass a shorter --horizon-days."
            )
