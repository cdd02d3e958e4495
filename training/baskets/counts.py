"""Counting orders for a refresh. A large shop's older orders are summed once, and carried forward."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from app.artifacts.bundle import Bundle
from app.core.arrays import Bools, Floats, Ints, offsets
from app.core.baskets import TrainingData
from app.core.catalogue import Catalogue
from app.core.jit import jit
from training.baskets.items import count_buyers
from training.baskets.model import capped_per_buyer
from training.baskets.recommender.folds import counted
from training.baskets.recommender.item_features import HALF_LIVES, TrainingWindow, faded, repurchases, trends
from training.baskets.recommender.neighbours import describe, find_neighbours
from training.baskets.recommender.pair_counts import Neighbours, PairSums, sum_pairs
from training.baskets.recommender.shared_pairs import shared_pairs

_LASTING = ("basket_size", "price", "repurchase", "gap", "age", "peak", "steady")
"""The item features, other than rates, on which old sales have as much say as new ones."""


class Counts(NamedTuple):
    items: list[str]
    item_features: dict[str, Floats]
    faded_counts: dict[str, float]
    buyers: Ints
    neighbours: Neighbours
    shared: Bools  # in step with the neighbours


def sum_older(sales: TrainingData, catalogue: Catalogue, room: int) -> Bundle:
    """What `count` needs of these orders, when it is given only those after them."""
    past, whole = counted(capped_per_buyer(sales))
    pairs = sum_pairs(past, describe(sales.items, catalogue).terms, room)
    arrays = {"buyers": count_buyers(sales), "shared": shared_pairs(whole, pairs.starts, pairs.neighbours)}
    parts = {"pairs": Bundle(pairs._asdict()), "item_features": Bundle(trends(past) | repurchases(past))}
    return Bundle(arrays, {"items": sales.items, "faded_counts": past.faded_counts()}, parts)


def count(sales: TrainingData, catalogue: Catalogue, room: int, older: Bundle | None) -> Counts:
    """With the limits on one buyer's weight that a training has."""
    items = sorted({*sales.items, *(older.values["items"] if older else ())})
    codes = positions(sales.items, items)[sales.baskets.items]
    sales = replace(sales, items=items, baskets=replace(sales.baskets, items=codes))
    past, whole = counted(capped_per_buyer(sales))
    named, faded_counts = trends(past) | repurchases(past), past.faded_counts()
    buyers, earlier = count_buyers(sales), None
    if older:
        at = positions(older.values["items"], items)
        _add_item_features(older, at, past, named, faded_counts)
        buyers[at] = np.maximum(buyers[at], older.arrays["buyers"])  # a sum could count one buyer twice
        earlier = _recoded(PairSums(**older.parts["pairs"].arrays), at, len(items)).after(past.ages[0])
    prices = named["price"].astype(np.float32)
    found = find_neighbours(past, prices, describe(items, catalogue), room, earlier)
    shared = shared_pairs(whole, found.starts, found.neighbours)
    if older and earlier:
        same = np.arange(len(items), dtype=np.int32)
        pairs = match_pairs(found.starts, found.neighbours, same, earlier.starts, earlier.neighbours)
        shared |= np.append(older.arrays["shared"], False)[pairs]
    return Counts(items, named, faded_counts, buyers, found, shared)


def positions(items: list[str], among: list[str]) -> Ints:
    """-1 for an item that is not among them."""
    code = {item: position for position, item in enumerate(among)}
    return np.array([code.get(item, -1) for item in items], np.int32)


@jit
def match_pairs(
    starts: Ints, neighbours: Ints, old_codes: Ints, old_starts: Ints, old_neighbours: Ints
) -> Ints:
    """Each pair's position in an older graph, or -1. `old_codes` has each item's code there, or -1."""
    matches = np.full(len(neighbours), -1, np.int64)
    old_pair = np.full(len(old_starts), -1, np.int64)  # its last entry answers for the code -1
    for item in range(len(old_codes)):
        old = old_codes[item]
        if old < 0:
            continue
        for pair in range(old_starts[old], old_starts[old + 1]):
            old_pair[old_neighbours[pair]] = pair
        for pair in range(starts[item], starts[item + 1]):
            matches[pair] = old_pair[old_codes[neighbours[pair]]]
        for pair in range(old_starts[old], old_starts[old + 1]):
            old_pair[old_neighbours[pair]] = -1
    return matches


def _add_item_features(
    older: Bundle, at: Ints, past: TrainingWindow, named: dict[str, Floats], faded_counts: dict[str, float]
) -> None:
    """Each becomes the weighted mean of its older and newer value."""
    features, counts = older.parts["item_features"].arrays, older.values["faded_counts"]
    sold = features["rate"] * counts["rate"]
    share = sold / np.maximum(sold + named["rate"][at] * len(past), 1)
    for name in _LASTING:
        named[name][at] += share * (features[name] - named[name][at])
    for name, half_life in HALF_LIVES.items():
        weight = counts[name] * float(faded(past.ages[0], half_life))
        named[name] = named[name] * faded_counts[name]
        named[name][at] += features[name] * weight
        faded_counts[name] += weight
        named[name] /= faded_counts[name]


def _recoded(pairs: PairSums, at: Ints, count: int) -> PairSums:
    """Both vocabularies are sorted, so the pairs keep their order."""
    sizes, spread = np.zeros(count, np.int64), PairSums.empty(count)
    sizes[at] = np.diff(pairs.starts)
    spread.presence[at], spread.co_purchases[at] = pairs.presence, pairs.co_purchases
    return spread._replace(starts=offsets(sizes), neighbours=at[pairs.neighbours], sums=pairs.sums)
