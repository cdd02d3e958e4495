"""What the compiled loops know of a batch's lists, and how they weigh one item."""

import math
from typing import NamedTuple, Self

import numpy as np

from app.baskets.query import RANK_BY
from app.core.arrays import Floats, Ints, offsets
from app.core.jit import jit_no_alloc, positions

BY = positions(RANK_BY)
SETTING = positions(("k", "rank_by", "one_per_group", "variety", "min_probability"))
_WEIGHT_RANGE = 1e9
_NO_AMOUNT = 1e-9
"""Puts an item with no price or margin after those that have one, and still in order of probability."""


class RuleArrays(NamedTuple):
    """Rules are numbered by position and then by name."""

    factors: Floats  # float64; 0 for a rule that hides, and 1 for a pin
    positions: Ints  # int64, from 1; 0 unless it is a pin
    target_starts: Ints  # int64; rule r has targets[target_starts[r] : target_starts[r + 1]]
    targets: Ints  # int32, best sellers first
    starts: Ints  # int64; item i is a target of rules[starts[i] : starts[i + 1]]
    rules: Ints  # int32

    @classmethod
    def of(cls, factors: list[float], places: list[int], targets: list[Ints], item_count: int) -> Self:
        sizes = [len(codes) for codes in targets]
        flat = np.concatenate([np.zeros(0, np.int32), *targets], dtype=np.int32)
        owners = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        by_item = offsets(np.bincount(flat, minlength=item_count)), owners[np.argsort(flat, kind="stable")]
        return cls(np.array(factors, np.float64), np.array(places, np.int64), offsets(sizes), flat, *by_item)


class ItemArrays(NamedTuple):
    groups: Ints  # int32 [2, items]; each item's own code, and the first code of its group
    id_ranks: Ints  # int32; the place of its id in sorted order, which settles ties
    prices: Floats  # float64; NaN if unknown
    costs: Floats  # likewise
    lift: Floats  # float32 [items, 2]; what `lift` adds to a probability, and then divides by
    growth: Floats  # float32


class Lists(NamedTuple):
    items: ItemArrays
    rules: RuleArrays
    settings: Floats  # float64 [requests, SETTING]
    active: Ints  # uint8 [requests, bytes]; a bit for each rule that applies
    scratch: Ints  # int64 [4, items], this thread's own; never negative


@jit_no_alloc
def applies(active: Ints, request: int, rule: int) -> bool:
    return bool(active[request, rule >> 3] >> (rule & 7) & 1)


@jit_no_alloc
def is_target(rules: RuleArrays, rule: int, item: int) -> bool:
    found = False
    for position in range(rules.starts[item], rules.starts[item + 1]):
        found |= rules.rules[position] == rule
    return found


@jit_no_alloc
def weight(rules: RuleArrays, active: Ints, request: int, item: int) -> float:
    """The product of the factors on the item. It is zero only if the item is hidden."""
    product = 1.0
    for position in range(rules.starts[item], rules.starts[item + 1]):
        rule = rules.rules[position]
        if applies(active, request, rule):
            if rules.factors[rule] == 0:
                return 0.0
            product = min(max(product * rules.factors[rule], 1 / _WEIGHT_RANGE), _WEIGHT_RANGE)
    return product


@jit_no_alloc
def strongest_rule(rules: RuleArrays, active: Ints, request: int, item: int) -> int:
    """The one whose factor moves the item most, or -1."""
    strongest, most = -1, 0.0
    for position in range(rules.starts[item], rules.starts[item + 1]):
        rule = rules.rules[position]
        if applies(active, request, rule) and abs(math.log(rules.factors[rule])) > most:
            strongest, most = rule, abs(math.log(rules.factors[rule]))
    return strongest


@jit_no_alloc
def merit(items: ItemArrays, rank_by: int, item: int, probability: float) -> float:
    """What a list is ordered by, before rules and variety."""
    if rank_by == BY.probability:
        return probability
    if rank_by == BY.lift:
        return float((probability + items.lift[item, 0]) / items.lift[item, 1])
    if rank_by == BY.trend:
        return float(items.growth[item])
    amount = items.prices[item] - (items.costs[item] if rank_by == BY.margin else 0.0)
    return float(probability * (amount if amount > 0 else _NO_AMOUNT))
