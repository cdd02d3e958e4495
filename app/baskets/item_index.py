"""The items that one version can speak of, joined with the catalogue as it stands."""

import copy
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from app.baskets.labels import Labels, categories_of
from app.baskets.prices import UsualPrices
from app.core.arrays import Bools, Floats, Ints
from app.core.buyers import MIN_BUYERS
from app.core.catalogue import UNLISTED, Catalogue, Item, is_custom

_DORMANT_CHANCE = 0.01


class ItemIndex:
    """An item's code is its position: the version's own items first, then those only the catalogue has."""

    def __init__(
        self,
        trained: Sequence[str],
        catalogue: Catalogue,
        dormant: Bools | None = None,
        sold_at: UsualPrices | None = None,
    ) -> None:
        """`dormant` marks the trained items that had long stopped selling."""
        self.trained_count = len(trained)
        self.items = [*trained, *sorted(catalogue.keys() - set(trained))]
        self.code = {item: code for code, item in enumerate(self.items)}
        self.id_ranks = np.argsort(sorted(range(len(self.items)), key=self.items.__getitem__)).astype(
            np.int32
        )
        self.entries = [catalogue.get(item, UNLISTED) for item in self.items]
        self.eligible = np.array([entry.available and entry.recommendable for entry in self.entries], bool)
        self.is_public = False
        # Whether an item's own sales may shape an answer. Any other acts as a new item.
        self.has_sales: Bools = np.arange(len(self.items)) < self.trained_count
        # What is left of each item's probability, given that a dormant one is most likely no longer sold.
        self.on_sale = np.ones(len(self.items), np.float32)
        for code in [] if dormant is None else np.flatnonzero(dormant).tolist():
            self.on_sale[code] = 1 if self.entries[code].in_stock else _DORMANT_CHANCE

        self.categories = Labels([categories_of(entry.category) for entry in self.entries])
        self.tags = Labels([entry.tags for entry in self.entries])
        self.groups = group_codes(self.entries)
        self.variants: dict[str, list[int]] = {}  # the codes of each group
        for code, entry in enumerate(self.entries):
            if entry.group:
                self.variants.setdefault(entry.group, []).append(code)
        self._sold_at = (sold_at or UsualPrices.unknown(0)).padded(len(self.items))
        self.costs = np.array([entry.cost for entry in self.entries], np.float64)  # NaN if unknown
        self.prices = self._prices(np.arange(len(self.items)))  # likewise

    def for_public(self, rare: Bools) -> Self:
        """The index for a public key, in which the `rare` trained items have never sold."""
        public = copy.copy(self)
        public.is_public = True
        public.has_sales = self.has_sales.copy()
        public.has_sales[: self.trained_count] = ~rare
        listed = np.array([entry.listed for entry in self.entries], bool)
        public.eligible = self.eligible & (public.has_sales | listed)
        public.code = dict(self.code)
        public.entries = list(map(_as_public, self.entries))
        public.costs = np.full(len(self.items), np.nan)
        public.prices = public._prices(np.arange(len(self.items)))
        for code in np.flatnonzero(~public.has_sales).tolist():
            item, entry = self.items[code], self.entries[code]
            # Knowing such an item would confirm that somebody has ordered it.
            if entry == UNLISTED or is_custom(item, entry):
                del public.code[item]
        return public

    def update(self, changed: Catalogue) -> None:
        """Take new entries for known items, in place. Their names, labels and groups must be the same."""
        for item, entry in changed.items():
            if (code := self.code.get(item)) is not None:
                self.entries[code] = entry = _as_public(entry) if self.is_public else entry
                visible = not self.is_public or self.has_sales[code] or entry.listed
                self.eligible[code] = entry.available and entry.recommendable and visible
                self.costs[code] = entry.cost
        codes = self.codes(changed)
        self.prices[codes] = self._prices(codes)

    def codes(self, items: Iterable[str]) -> Ints:
        """The known ones among these items, sorted and distinct."""
        return np.array(sorted({self.code[item] for item in items if item in self.code}), np.int32)

    def _prices(self, codes: Ints) -> Floats:
        """The catalogue's, or else the usual one of recent sales."""
        listed = np.array([self.entries[code].price for code in codes.tolist()], np.float64)
        known = self._sold_at.buyers[codes] >= (MIN_BUYERS if self.is_public else 1)
        return np.where(np.isnan(listed) & known, self._sold_at.prices[codes], listed)


def group_codes(entries: Sequence[Item]) -> Ints:
    """For each item, the first code of its group, or else its own."""
    first: dict[str | int, int] = {}
    return np.array(
        [first.setdefault(entry.group or code, code) for code, entry in enumerate(entries)], np.int32
    )


def _as_public(entry: Item) -> Item:
    if entry.name_is_private or entry.cost is not None:
        return entry._replace(name=None if entry.name_is_private else entry.name, cost=None)
    return entry
