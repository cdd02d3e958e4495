"""Finds the items that have a category or a tag, in any letter case."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

import numpy as np

from app.core.arrays import Bools


class Labels:
    def __init__(self, by_item: Sequence[Collection[str]]) -> None:
        codes = defaultdict[str, list[int]](list)
        for code, labels in enumerate(by_item):
            for label in labels:
                codes[label.casefold()].append(code)
        self._codes = {label: np.array(found, np.int32) for label, found in codes.items()}
        self._count = len(by_item)

    def mask(self, labels: Iterable[str]) -> Bools:
        """The items that have any of them."""
        found = np.zeros(self._count, bool)
        for label in {label.casefold() for label in labels} & self._codes.keys():
            found[self._codes[label]] = True
        return found

    def unknown(self, labels: Iterable[str]) -> list[str]:
        return [label for label in dict.fromkeys(labels) if label.casefold() not in self._codes]


@lru_cache(10_000)
def categories_of(category: str | None) -> frozenset[str]:
    """Shops list several and nest them, so "Home > Pots, Sale" is also in Home, Pots and Sale."""
    if not category:
        return frozenset()
    found = {category}
    for path in re.split(r"(?<!\\),", category):
        levels = [level.strip().replace("\\,", ",") for level in path.split(">")]
        found.update(levels, (" > ".join(levels[:depth]) for depth in range(2, len(levels) + 1)))
    return frozenset(found - {""})
