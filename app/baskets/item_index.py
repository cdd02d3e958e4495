"""The items that one version can speak of, joined with the catalogue as it stands."""

import copy
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from app.core.arrays import Bools, Ints
from app.core.catalogue import UNLISTED, Catalogue, Item, is_custom

_DORMANT_CHANCE = 0.01


class ItemIndex:
    """An item's code is its position: the version's own items first, then those only the catalogue has."""

    def __init__(self, trained: Sequence[str], catalogue: Catalogue, dormant: Bools | None = None) -> None:
        """`dormant` marks the trained items that had long stopped selling."""
        self.trained_count = len(trained)
        self.items = [*trained, *sorted(catalogue.keys() - set(trained))]
        self.code = {item: code for code, item in enumerate(self.items)}
        self.entries = [catalogue.get(item, UNLISTED) for item in self.items]
        self.eligible = np.array([entry.available and entry.recommendable for entry in self.entries], bool)
        self.is_public = False
        # Whether an item's own sales may shape an answer. Any other acts as a new item.
        self.has_sales: Bools = np.arange(len(self.items)) < self.trained_count
        # What is left of each item's probability, given that a dormant one is most likely no longer sold.
        self.on_sale = np.ones(len(self.items), np.float32)
        for code in [] if dormant is None else np.flatnonzero(dormant).tolist():
            self.on_sale[code] = 1 if self.entries[code].in_stock else _DORMANT_CHANCE
        self._by_category: dict[str | None, list[int]] = {}
        for code, entry in enumerate(self.entries):
            self._by_category.setdefault(entry.category, []).append(code)

    def for_public(self, rare: Bools) -> Self:
        """The index for a public key, in which the `rare` trained items have never sold."""
        public = copy.copy(self)
        public.is_public = True
        public.has_sales = self.has_sales.copy()
        public.has_sales[: self.trained_count] = ~rare
        listed = np.array([entry.listed for entry in self.entries], bool)
        public.eligible = self.eligible & (public.has_sales | listed)
        public.code = dict(self.code)
        public.entries = list(map(_without_private_name, self.entries))
        for code in np.flatnonzero(~public.has_sales).tolist():
            item, entry = self.items[code], self.entries[code]
            # Knowing such an item would confirm that somebody has ordered it.
            if entry == UNLISTED or is_custom(item, entry):
                del public.code[item]
        return public

    def update(self, changed: Catalogue) -> None:
        """Take new entries for known items, in place. Their names and categories must be the same."""
        for item, entry in changed.items():
            if (code := self.code.get(item)) is not None:
                self.entries[code] = _without_private_name(entry) if self.is_public else entry
                visible = not self.is_public or self.has_sales[code] or entry.listed
                self.eligible[code] = entry.available and entry.recommendable and visible

    def codes(self, items: Iterable[str]) -> Ints:
        """The known ones among these items, sorted and distinct."""
        return np.array(sorted({self.code[item] for item in items if item in self.code}), np.int32)

    def in_categories(self, categories: Iterable[str]) -> Ints:
        found = (code for category in set(categories) for code in self._by_category.get(category, ()))
        return np.array(sorted(found), np.int32)


def _without_private_name(entry: Item) -> Item:
    return entry._replace(name=None) if entry.name_is_private else entry
