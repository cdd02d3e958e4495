"""The items that one version can speak of, joined with the catalogue as it stands."""

from collections.abc import Iterable, Sequence

import numpy as np

from app.arrays import Ints
from app.catalogue import UNLISTED, Catalogue


class Shelf:
    """An item's code is its position: the version's own items first, then those only the catalogue has."""

    def __init__(self, trained: Sequence[str], catalogue: Catalogue) -> None:
        self.trained_count = len(trained)
        self.items = [*trained, *sorted(catalogue.keys() - set(trained))]
        self.code = {item: code for code, item in enumerate(self.items)}
        self.entries = [catalogue.get(item, UNLISTED) for item in self.items]
        self.eligible = np.array([entry.available and entry.recommendable for entry in self.entries], bool)
        self._by_category: dict[str | None, list[int]] = {}
        for code, entry in enumerate(self.entries):
            self._by_category.setdefault(entry.category, []).append(code)

    def codes(self, items: Iterable[str]) -> Ints:
        """The known ones among these items, sorted and distinct."""
        return np.array(sorted({self.code[item] for item in items if item in self.code}), np.int32)

    def in_categories(self, categories: Iterable[str]) -> Ints:
        found = (code for category in set(categories) for code in self._by_category.get(category, ()))
        return np.array(sorted(found), np.int32)
