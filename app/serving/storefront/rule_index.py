"""The rules, resolved against one index of items. A set of rules is an integer with a bit for each."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from app.baskets.item_index import ItemIndex
from app.baskets.reranking.lists import RuleArrays
from app.core.arrays import Bools, Floats, Ints
from app.serving.storefront.rules import RuleSet, Selection

_FACTORS = {"hide": 0.0, "pin": 1.0}


class RuleIndex:
    def __init__(self, rule_set: RuleSet, item_index: ItemIndex, demand: Floats) -> None:
        self.names = sorted(rule_set.rules, key=lambda name: (rule_set.rules[name].position or 0, name))
        rules = [rule_set.rules[name] for name in self.names]
        best_first = np.argsort(-demand, kind="stable")
        self.arrays = RuleArrays.of(
            [rule.factor or _FACTORS[rule.action] for rule in rules],
            [rule.position or 0 for rule in rules],
            [best_first[_selected(rule, item_index)[best_first]] for rule in rules],
            len(item_index.items),
        )

        self._raising = _bits(rule.action == "pin" or (rule.factor or 0) > 1 for rule in rules)
        self._for_any_cart = _bits(rule.when_cart_has is None for rule in rules)
        self._anywhere = _bits(rule.placements is None for rule in rules)
        by_item, by_placement = (
            defaultdict[str, int](int),
            defaultdict[str | None, int](lambda: self._anywhere),
        )
        for number, rule in enumerate(rules):
            if condition := rule.when_cart_has:
                found = (
                    item_index.items[code]
                    for code in np.flatnonzero(_selected(condition, item_index)).tolist()
                )
                for item in (*condition.items, *filter(item_index.code.__contains__, found)):
                    by_item[item] |= 1 << number
            for placement in rule.placements or ():
                by_placement[placement] |= 1 << number
        self._by_item, self._by_placement = dict(by_item), dict(by_placement)

        spans = [rule.span(rule_set.timezone) for rule in rules]
        self._changes_us = sorted({0, *(time for first, last in spans for time in (first, last + 1))})
        self._running = [_bits(first <= time <= last for first, last in spans) for time in self._changes_us]

    def running(self, now_us: int) -> int:
        return self._running[bisect_right(self._changes_us, now_us) - 1]

    def matching(self, cart: Iterable[str], placement: str | None) -> int:
        found = self._for_any_cart
        for item in cart:
            found |= self._by_item.get(item, 0)
        return found & self._by_placement.get(placement, self._anywhere)

    def raised(self, rules: int) -> list[Ints]:
        """The targets of each pin and boost among these rules."""
        rules &= self._raising
        starts, targets = self.arrays.target_starts, self.arrays.targets
        return [
            targets[starts[rule] : starts[rule + 1]]
            for rule in range(rules.bit_length())
            if rules >> rule & 1
        ]


def _selected(selection: Selection, item_index: ItemIndex) -> Bools:
    found = item_index.categories.mask(selection.categories) | item_index.tags.mask(selection.tags)
    found[item_index.codes(selection.items)] = True
    found[[code for group in selection.items for code in item_index.variants.get(group, ())]] = True
    return found


def _bits(flags: Iterable[bool]) -> int:
    return sum(flag << number for number, flag in enumerate(flags))
