"""What a version of either recipe keeps about each item: its buyers, and whether it still sells."""

import numpy as np

from app.arrays import Bools, Ints
from app.clock import Clock
from app.ledger import Sales

_DORMANT_DAYS = 180
_USUAL_WAITS = 0.99


def count_buyers(sales: Sales) -> Ints:
    ledger, count = sales.ledger, len(sales.items)
    pairs = np.unique(np.repeat(ledger.buyers(), ledger.sizes) * count + ledger.items)
    return np.bincount(pairs % count, minlength=count).astype(np.int32)


def find_dormant(sales: Sales) -> Bools:
    """Unsold for half a year, and for longer than nearly any item here waits between two sales.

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
    return np.asarray(idle > max(_DORMANT_DAYS, float(np.quantile(waits, _USUAL_WAITS))))
