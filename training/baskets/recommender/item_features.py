"""What each item's own sales say about it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp
from scipy.special import gammaincinv

from app.baskets.recommender.features import ITEM_FEATURES
from app.core.arrays import Floats
from app.core.baskets import Baskets, TrainingData
from app.core.clock import Clock

UNDATED_DAYS = 120
HALF_LIVES = {"rate": np.inf, "rate_30": 30, "rate_7": 7, "rate_2": 2, "rate_0.6": 0.6, "small_rate": 14}
"""In days, of the sales in each rate."""
_PRIOR_SALES = 3
_SHRINK = 20
_PERIOD_DAYS = 3


@dataclass(frozen=True)
class TrainingWindow:
    """A shop's purchases up to some point, oldest first."""

    baskets: Baskets
    days: Floats  # per purchase, with a day made up for each undated one
    prices: Floats  # in step with baskets.items
    item_count: int

    @classmethod
    def of(cls, sales: TrainingData) -> Self:
        """On the shop's clock. Undated purchases are spread over the days before the first dated one."""
        baskets = sales.baskets.on(Clock.of(sales.baskets.day)).purchases()
        undated = int(np.isinf(baskets.day).sum())
        dated = baskets.day[undated:]
        days = np.concatenate([np.linspace(-UNDATED_DAYS, 0, undated, endpoint=False), dated - dated[:1]])
        return cls(baskets, days, sales.prices, len(sales.items))

    def __len__(self) -> int:
        return len(self.days)

    def before(self, cut: int) -> Self:
        baskets = self.baskets.first(cut)
        return type(self)(baskets, self.days[:cut], self.prices[: len(baskets.items)], self.item_count)

    @property
    def ages(self) -> Floats:
        return np.asarray(self.days[-1] - self.days)

    def fading(self, half_life: float) -> Floats:
        return faded(self.ages, half_life)

    def faded_counts(self) -> dict[str, float]:
        """For each rate, the weight of all purchases."""
        return {name: float(self.fading(half_life).sum()) for name, half_life in HALF_LIVES.items()}

    def per_line(self, weights: Floats) -> Floats:
        return np.repeat(weights, self.baskets.sizes)

    def per_item(self, line_weights: Floats | None = None) -> Floats:
        return np.bincount(self.baskets.items, line_weights, self.item_count).astype(float)


def faded(ages: Floats | float, half_life: Floats | float) -> Floats:
    # The cap keeps products of weights clear of denormal numbers, which are slow.
    return np.asarray(0.5 ** np.minimum(ages / half_life, 30))


def feature_table(named: dict[str, Floats]) -> Floats:
    """[items, ITEM_FEATURES], with zeros for an item that has not sold."""
    sold = named["rate"] > 0
    return np.column_stack([named[name] * sold for name in ITEM_FEATURES]).astype(np.float32)


def growth(named: dict[str, Floats], faded_counts: dict[str, float]) -> Floats:
    """The last week or so of sales over what the weeks before it predict, at the lower end of its interval.

    So a rise from one sale to two is below a best seller that holds steady.
    """
    week, month = faded_counts["rate_7"], faded_counts["rate_30"]
    lately = named["rate_7"] * week
    earlier = np.maximum(named["rate_30"] * month - lately, 0)
    expected = earlier * week / (month - week) if month > 1.01 * week else lately
    return np.asarray(gammaincinv(lately + _PRIOR_SALES, 0.05) / (expected + _PRIOR_SALES), np.float32)


def trends(past: TrainingWindow) -> dict[str, Floats]:
    """How each item has sold and been priced over time."""
    sizes, sold = past.baskets.sizes, past.per_item()
    item_features = {"rate": sold / len(past)}
    slower = item_features["rate"]
    for name in ("rate_30", "rate_7", "rate_2", "rate_0.6"):
        # Each rate leans on the slower one, which matters when a shop has few orders a day.
        weights = past.fading(HALF_LIVES[name])
        slower = (past.per_item(past.per_line(weights)) + _SHRINK * slower) / (weights.sum() + _SHRINK)
        item_features[name] = slower
    weights = past.fading(HALF_LIVES["small_rate"])
    item_features["small_rate"] = past.per_item(past.per_line(weights / sizes)) / weights.sum()
    item_features["basket_size"] = (sold + 2) / (past.per_item(past.per_line(1 / sizes)) + 2 / sizes.mean())

    ages = past.per_line(past.ages)
    oldest = np.zeros(past.item_count)
    newest = np.full(past.item_count, 60.0)
    np.maximum.at(oldest, past.baskets.items, ages)
    np.minimum.at(newest, past.baskets.items, ages)
    item_features["age"], item_features["idle"] = 1 + np.minimum(oldest, 45), 0.1 + newest
    return item_features | _burst_rates(past, sold) | _prices(past)


def _burst_rates(past: TrainingWindow, sold: Floats) -> dict[str, Floats]:
    """An item's rate in the periods when it sells most, and in an ordinary one. Promotions part the two."""
    periods = (past.ages // _PERIOD_DAYS).astype(np.int32)
    shape = (past.item_count, periods[0] + 1)
    lines = (past.baskets.items, np.repeat(periods, past.baskets.sizes))
    table = sp.csr_array((np.ones(len(lines[0])), lines), shape).tocoo()
    counts = table.data
    baskets = np.bincount(periods)[table.col]
    peak = np.bincount(table.row, counts * (counts - 1) / (baskets + _SHRINK), past.item_count)
    steady = np.bincount(table.row, np.sqrt(counts * baskets), past.item_count)
    return {"peak": peak / np.maximum(sold, 1) + sold / len(past), "steady": (steady / len(past)) ** 2}


def _prices(past: TrainingWindow) -> dict[str, Floats]:
    """The usual price against the shop's, and the usual against the recent one. All one without prices."""
    priced = past.prices > 0
    logs = np.log(np.where(priced, past.prices, 1), dtype=float)
    typical = logs[priced].mean() if priced.any() else 0
    usual = (past.per_item(logs) + 1e-3 * typical) / (past.per_item(priced * 1.0) + 1e-3)
    item_features = {"price": np.exp(usual - typical)}
    for name, half_life in (("markdown", 2), ("markdown_today", 0.5)):
        lately = priced * past.per_line(past.fading(half_life))
        recent = (past.per_item(logs * lately) + 0.1 * usual) / (past.per_item(lately) + 0.1)
        item_features[name] = np.exp(usual - recent)
    return {name: values.clip(1e-4, 1e4) for name, values in item_features.items()}


def repurchases(past: TrainingWindow) -> dict[str, Floats]:
    """How often an item's buyer buys it again, against the shop's usual, and after how many days."""
    baskets, count, days = past.baskets, past.item_count, past.per_line(past.days)
    shoppers = np.repeat(baskets.shopper, baskets.sizes)
    known = np.flatnonzero(shoppers >= 0)
    pairs = shoppers[known].astype(np.int64) * count + baskets.items[known]
    order = np.argsort(pairs, kind="stable")
    again = np.flatnonzero(np.diff(pairs[order]) == 0)
    earlier = known[order[again]]
    later = known[order[again + 1]]
    gaps = days[later] - days[earlier]
    repeats = np.bincount(baskets.items[later], minlength=count)
    expected = np.bincount(baskets.items[known], minlength=count) * len(again) / max(len(known), 1)
    usual_gap = (gaps.sum() + 30) / (len(gaps) + 1)
    gap = (np.bincount(baskets.items[later], gaps, count) + 3 * usual_gap) / (repeats + 3)
    return {"repurchase": (repeats + 2) / (expected + 2), "gap": gap}
