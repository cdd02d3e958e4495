"""What a version of either recipe keeps about each item: its buyers, and whether it still sells."""

import numpy as np

from app.arrays import Bools, Ints
from app.clock import Clock
from app.ledger import Sales
from training.influence import without_catch_alls

_CATCH_ALL_ORDERS_A_BUYER = 10
_DORMANT_DAYS = (180, 270)
_USUAL_WAITS = 0.99


def count_buyers(sales: Sales) -> Ints:
    """A catch-all customer may be one busy shopper after all, so several of its orders make one buyer."""
    ledger, count = sales.ledger, len(sales.items)
    is_catch_all = ledger.shopper != without_catch_alls(sales).ledger.shopper
    pairs, orders = np.unique(
        np.repeat(ledger.buyers(), ledger.sizes) * count + ledger.items, return_counts=True
    )
    further = np.isin(pairs // count, ledger.shopper[is_catch_all]) * (orders // _CATCH_ALL_ORDERS_A_BUYER)
    return np.bincount(pairs % count, 1 + further, count).astype(np.int32)


def find_dormant(sales: Sales) -> Bools:
    """Unsold for six months, or up to nine where items often wait that long between two sales.

    An item whose sales have no dates is not dormant.
    """
    ledger = sales.ledger
    days = np.repeat(Clock.of(ledger.day).at(ledger.day), ledger.sizes)
    dated = np.flatnonzero(np.isfinite(days))
    by_item = dated[np.argsort(ledger.items[dated], kind="stable")]
    items, days = ledger.items[by_item], days[by_item]
    waits = np.diff(days)[np.diff(items) == 0]
    if not len(waits):
        return np.zeros(len(sales.items), bool)
    idle = np.zeros(len(sales.items))
    newest = np.append(np.diff(items) != 0, True)
    idle[items[newest]] = days.max() - days[newest]
    return np.asarray(idle > np.clip(np.quantile(waits, _USUAL_WAITS), *_DORMANT_DAYS))
