"""What either recipe keeps about each item: its buyers, its price, and whether it still sells."""

import numpy as np

from app.baskets.prices import UsualPrices
from app.core.arrays import Bools, Ints
from app.core.baskets import TrainingData
from app.core.clock import Clock
from training.influence import without_catch_alls

_CATCH_ALL_ORDERS_A_BUYER = 10
_DORMANT_DAYS = (180, 270)
_USUAL_WAITS = 0.99


def count_buyers(sales: TrainingData) -> Ints:
    """A catch-all customer may be one busy shopper after all, so several of its orders make one buyer."""
    baskets, count = sales.baskets, len(sales.items)
    is_catch_all = baskets.shopper != without_catch_alls(sales).baskets.shopper
    pairs, orders = np.unique(
        np.repeat(baskets.buyers(), baskets.sizes) * count + baskets.items, return_counts=True
    )
    further = np.isin(pairs // count, baskets.shopper[is_catch_all]) * (orders // _CATCH_ALL_ORDERS_A_BUYER)
    return np.bincount(pairs % count, 1 + further, count).astype(np.int32)


def usual_prices(sales: TrainingData) -> UsualPrices:
    baskets = sales.baskets
    return UsualPrices.of(
        baskets.items, np.repeat(baskets.buyers(), baskets.sizes), sales.prices, len(sales.items)
    )


def find_dormant(sales: TrainingData) -> Bools:
    """Unsold for six months, or up to nine where items often wait that long between two sales.

    An item whose sales have no dates is not dormant.
    """
    baskets = sales.baskets
    days = np.repeat(Clock.of(baskets.day).at(baskets.day), baskets.sizes)
    dated = np.flatnonzero(np.isfinite(days))
    by_item = dated[np.argsort(baskets.items[dated], kind="stable")]
    items, days = baskets.items[by_item], days[by_item]
    waits = np.diff(days)[np.diff(items) == 0]
    if not len(waits):
        return np.zeros(len(sales.items), bool)
    idle = np.zeros(len(sales.items))
    newest = np.append(np.diff(items) != 0, True)
    idle[items[newest]] = days.max() - days[newest]
    return np.asarray(idle > np.clip(np.quantile(waits, _USUAL_WAITS), *_DORMANT_DAYS))
