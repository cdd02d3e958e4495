"""What each item's own sales say about it."""

import numpy as np

from app.arrays import Floats
from app.baskets.recommender.signals import TRAITS
from app.ledger import Ledger

UNDATED_DAYS = 120
LONGEST_PAUSE = 7.0
_SHRINK = 20


def trading_days(ledger: Ledger) -> Floats:
    """A clock for fading old sales. Undated ones are spread over the days before the first dated one.

    A long pause counts as a short one, or a lone order after an old export would fade all the rest.
    """
    undated = int(np.isinf(ledger.day).sum())
    dated = ledger.day[undated:]
    steps = np.minimum(np.diff(dated, prepend=dated[:1]), LONGEST_PAUSE)
    return np.concatenate([np.linspace(-UNDATED_DAYS, 0, undated, endpoint=False), np.cumsum(steps)])


def fading(ages: Floats, half_life: float) -> Floats:
    # The cap keeps products of weights clear of denormal numbers, which are slow.
    return np.asarray(0.5 ** np.minimum(ages / half_life, 30))


def item_traits(past: Ledger, ages: Floats, prices: Floats, item_count: int) -> Floats:
    """[items, TRAITS], all zero for an item that has not sold. `prices` is in step with `past.items`."""
    sizes = past.sizes
    line_ages, line_sizes = np.repeat(ages, sizes), np.repeat(sizes, sizes)

    def total(weights: Floats | None = None) -> Floats:
        return np.bincount(past.items, weights, item_count).astype(float)

    sold = total()
    traits = {"rate": sold / len(past)}
    longer = traits["rate"]
    for half_life in (30, 7, 2):
        # Each rate leans on the slower one, which matters when a shop has few orders a day.
        weights = fading(ages, half_life)
        longer = (total(np.repeat(weights, sizes)) + _SHRINK * longer) / (weights.sum() + _SHRINK)
        traits[f"rate_{half_life}"] = longer
    traits["appeal"] = (traits["rate"] + traits["rate_30"] + traits["rate_7"] + traits["rate_2"]) / 4
    weights = fading(ages, 14)
    traits["small_rate"] = total(np.repeat(weights / sizes, sizes)) / weights.sum()
    traits["basket_size"] = (sold + 2) / (total(1 / line_sizes) + 2 / sizes.mean())

    oldest, newest = np.zeros(item_count), np.full(item_count, 60.0)
    np.maximum.at(oldest, past.items, line_ages)
    np.minimum.at(newest, past.items, line_ages)
    traits["age"], traits["idle"] = 1 + np.minimum(oldest, 45), 0.1 + newest

    priced = prices > 0
    logs = np.log(np.where(priced, prices, 1), dtype=float)
    usual = logs[priced].mean() if priced.any() else 0
    level = (total(logs) + 1e-3 * usual) / (total(priced * 1.0) + 1e-3)
    lately = priced * fading(line_ages, 2)
    traits["price"] = np.exp(level - usual)
    traits["markdown"] = np.exp(level - (total(logs * lately) + 0.1 * level) / (total(lately) + 0.1))
    traits["repurchase"], traits["gap"] = _repurchases(past, line_ages, item_count)
    return (np.column_stack([traits[name] for name in TRAITS]) * (sold > 0)[:, None]).astype(np.float32)


def _repurchases(past: Ledger, line_ages: Floats, item_count: int) -> tuple[Floats, Floats]:
    """How often an item's buyer buys it again, against the shop's usual, and after how many days."""
    shoppers = np.repeat(past.shopper, past.sizes)
    known = np.flatnonzero(shoppers >= 0)
    pairs = shoppers[known].astype(np.int64) * item_count + past.items[known]
    order = np.argsort(pairs, kind="stable")
    again = np.flatnonzero(np.diff(pairs[order]) == 0)
    earlier, later = known[order[again]], known[order[again + 1]]
    gaps = line_ages[earlier] - line_ages[later]
    repeats = np.bincount(past.items[later], minlength=item_count)
    expected = np.bincount(past.items[known], minlength=item_count) * len(again) / max(len(known), 1)
    usual_gap = (gaps.sum() + 30) / (len(gaps) + 1)
    gap = (np.bincount(past.items[later], gaps, item_count) + 3 * usual_gap) / (repeats + 3)
    return (repeats + 2) / (expected + 2), gap
