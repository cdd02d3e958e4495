"""Limits how much any one buyer weighs in training and evaluation.

Every limit rises with what the shop's median buyer does, so a shop of wholesalers loses nothing.
"""

from dataclasses import replace

import numpy as np

from app.core.arrays import Bools, Ints, offsets
from app.core.baskets import Baskets, TrainingData
from app.core.buyers import MIN_CATCH_ALL_ORDERS, is_catch_all

_ORDERS_A_DAY, _ORDERS, _SHARE_OF_ORDERS = 5, 20, 0.01
_REPEATS = 3
_OVER_MEDIAN = 5
_MIN_TO_COMPARE = 20
"""With fewer buyers nothing is limited, since nobody can say what is usual."""
_BURST, _LASTING_DAYS = 5, 14
_UNDATED_DAYS = 20
_OWN_SHARE, _OVER_OTHERS = 0.1, 10


def without_catch_alls(sales: TrainingData) -> TrainingData:
    """A catch-all customer's orders become anonymous. An id with favourites of its own is a shopper."""
    baskets = sales.baskets
    known = np.flatnonzero((baskets.shopper >= 0) & np.isfinite(baskets.day))
    by_shopper = known[np.argsort(baskets.shopper[known], kind="stable")]
    bounds = offsets(np.bincount(baskets.shopper[known]))
    shoppers = baskets.shopper.copy()
    for shopper in np.flatnonzero(np.diff(bounds) >= MIN_CATCH_ALL_ORDERS):
        rows = by_shopper[bounds[shopper] : bounds[shopper + 1]]
        days = np.unique(np.floor(baskets.day[rows]))
        if is_catch_all(len(rows), len(days), int(np.ptp(days)) + 1) and not _has_favourite(baskets, rows):
            shoppers[baskets.shopper == shopper] = -1
    return replace(sales, baskets=replace(baskets, shopper=shoppers))


def limit_orders(sales: TrainingData) -> TrainingData:
    """The purchases, with an even sample of those of each buyer who has too many in a day or in all.

    A burst of identical anonymous orders is one buyer.
    """
    sales = sales.take(np.flatnonzero(sales.baskets.sizes))
    days = _days(sales.baskets)
    buyers = _buyers(sales.baskets, days)
    if len(np.unique(buyers)) < _MIN_TO_COMPARE:
        return sales
    visits = _pairs(buyers, days)
    rows = np.flatnonzero(_at_most(visits, _limit(visits, _ORDERS_A_DAY)))
    most = _limit(buyers[rows], max(_ORDERS, int(_SHARE_OF_ORDERS * len(rows))))
    rows = rows[_at_most(buyers[rows], most)]
    # A burst's few remaining orders no longer look like one, so they get a shopper's code.
    repeated = np.bincount(buyers)[buyers] > 1
    shoppers = np.where(repeated, buyers, sales.baskets.shopper).astype(np.int32)
    return replace(sales, baskets=replace(sales.baskets, shopper=shoppers)).take(rows)


def limit_repeats(sales: TrainingData) -> TrainingData:
    """The same entries, in which a shopper buys an item once a day, and no more often than all others do."""
    baskets, buyers = sales.baskets, sales.baskets.buyers()
    if len(np.unique(buyers[baskets.sizes > 0])) < _MIN_TO_COMPARE:
        return sales
    entries = np.repeat(np.arange(len(baskets)), baskets.sizes)
    buyers = buyers[entries]
    pairs = _pairs(buyers, baskets.items)
    days = np.where(np.isfinite(baskets.day), len(baskets) + _days(baskets), np.arange(len(baskets)))
    daily = _pairs(pairs, days[entries])
    lines = np.flatnonzero(_at_most(daily, _usual_most(buyers, daily)))

    pairs, items = pairs[lines], baskets.items[lines]
    others = np.bincount(items)[items] - np.bincount(pairs)[pairs]
    lines = lines[_at_most(pairs, np.maximum(others, _REPEATS * _usual_most(buyers[lines], pairs)))]
    starts = offsets(np.bincount(entries[lines], minlength=len(baskets)))
    baskets = replace(baskets, starts=starts, items=baskets.items[lines])
    return replace(sales, baskets=baskets, quantities=sales.quantities[lines], prices=sales.prices[lines])


def _has_favourite(baskets: Baskets, rows: Ints) -> bool:
    """Whether these entries often hold an item that the shop's others seldom do."""
    sold = np.bincount(baskets.items)
    own = np.bincount(baskets.take(rows).items, minlength=len(sold))
    shares = own / len(rows)
    others = (sold - own + 1) / (len(baskets) - len(rows) + 1)
    return bool((shares > np.maximum(_OWN_SHARE, _OVER_OTHERS * others)).any())


def _days(baskets: Baskets) -> Ints:
    """A code for each entry's day. Undated entries are spread over a few days in the order they came."""
    undated = int(np.isinf(baskets.day).sum())
    dated = np.unique(np.floor(baskets.day[undated:]), return_inverse=True)[1]
    spread = np.arange(undated) * _UNDATED_DAYS // max(undated, 1)
    return np.concatenate([spread, dated + (_UNDATED_DAYS if undated else 0)])


def _buyers(purchases: Baskets, days: Ints) -> Ints:
    """A burst is a day on which a basket comes many times as often as it has for a fortnight."""
    buyers = purchases.buyers()
    guests = np.flatnonzero(purchases.shopper < 0)
    if not len(guests):
        return buyers
    hashes = np.random.default_rng(0).integers(2**63, size=purchases.items.max() + 1)
    sums = np.add.reduceat(hashes[purchases.items], purchases.starts[:-1])
    baskets = np.unique(sums[guests], return_inverse=True)[1]
    basket_days = _pairs(baskets, days[guests])
    counts = np.bincount(basket_days)
    owners = baskets[np.unique(basket_days, return_index=True)[1]]

    busiest_first = np.lexsort((-counts, owners))
    lasting = busiest_first[_ranks(owners[busiest_first]) == min(_LASTING_DAYS, days[-1] // 2)]
    usual = np.ones(baskets.max() + 1, np.int64)
    usual[owners[lasting]] = counts[lasting]
    bursts = counts[basket_days] > _BURST * usual[baskets]
    bursts |= np.isin(baskets, baskets[bursts]) & (usual[baskets] == 1)  # its start and its tail
    # However long it lasts, a real favourite's items are bought in other company too.
    rarest = np.minimum.reduceat(np.bincount(purchases.items)[purchases.items], purchases.starts[:-1])[guests]
    repeats = np.bincount(baskets)[baskets]
    bursts |= (purchases.sizes[guests] > 1) & (repeats > _OVER_OTHERS * (rarest - repeats + 1))
    buyers[guests[bursts]] = buyers.max() + 1 + baskets[bursts]
    return buyers


def _pairs(first: Ints, second: Ints) -> Ints:
    """A code for each distinct pair, counted from zero."""
    return np.unique(first.astype(np.int64) * (second.max(initial=0) + 1) + second, return_inverse=True)[1]


def _limit(groups: Ints, least: int) -> int:
    sizes = np.bincount(groups)
    return max(least, _OVER_MEDIAN * int(np.median(sizes[sizes > 0])))


def _usual_most(buyers: Ints, groups: Ints) -> int:
    """The size of the median buyer's largest group."""
    largest = np.zeros(buyers.max() + 1, np.int64)
    np.maximum.at(largest, buyers, np.bincount(groups)[groups])
    return int(np.median(largest[largest > 0]))


def _ranks(groups: Ints) -> Ints:
    """How many earlier members each one's group has."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - offsets(np.bincount(groups))[groups[order]]
    return ranks


def _at_most(groups: Ints, most: Ints | int) -> Bools:
    """Chooses evenly spaced members of each group, beginning with its first."""
    return np.asarray(_ranks(groups) * most % np.bincount(groups)[groups] < most)
