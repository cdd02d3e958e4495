"""A loaded `baskets` version, joined with the catalogue as it stands."""

import copy
import threading
from functools import cached_property
from typing import Self

import numpy as np

from app.baskets import format_1
from app.baskets.generator.amounts import Amounts
from app.baskets.generator.sequential import SequentialGenerator
from app.baskets.item_index import ItemIndex
from app.baskets.paper.chain import ChainGenerator
from app.baskets.paper.recommender import PaperRecommender
from app.baskets.query import Query, Recommender
from app.baskets.recommender.scorer import DefaultRecommender
from app.core.arrays import Bools, Floats
from app.core.baskets import one_purchase
from app.core.buyers import MIN_BUYERS
from app.core.catalogue import UNLISTED, Catalogue, Item, is_custom
from app.core.errors import Conflict
from app.database.non_goods import is_non_goods
from app.serving.kinds import Model, StoredVersion

_REMOVED = Item(available=False)
_DERIVED_FROM = ("name", "category", "recommendable", "name_is_private")


class BasketsModel(Model):
    def __init__(self, stored: StoredVersion, catalogue: Catalogue | None) -> None:
        super().__init__(stored)
        self._stored = stored
        self._bundle = bundle = format_1.upgrade(stored.bundle) if stored.format == 1 else stored.bundle
        self.stores = list(bundle.values["stores"])
        parts = bundle.parts
        self.generator = (
            ChainGenerator(parts["paper"]) if "paper" in parts else SequentialGenerator(parts["generator"])
        )
        self.amounts = Amounts(parts["amounts"])
        self._catalogue = dict.fromkeys(bundle.values["items"], UNLISTED) if catalogue is None else catalogue
        self._rare: Bools = bundle.arrays["buyers"] < MIN_BUYERS
        # Of an item with neither sales in training nor a word in the catalogue, nothing can be said.
        described = {item: entry for item, entry in self._catalogue.items() if entry != UNLISTED}
        removed = {item: _REMOVED for item in bundle.values["items"] if item not in self._catalogue}
        self.item_index = ItemIndex(bundle.values["items"], described | removed, bundle.arrays["dormant"])
        self.recommender = self._recommender()
        self._public: Self | None = None
        self._first_entries: dict[str, Item] = {}  # of the items that have changed since
        self._changing = threading.Lock()

    def with_catalogue(self, catalogue: Catalogue, changed: Catalogue | None) -> Self:
        """A change of stock or price is made in place, at a cost that is free of the catalogue's size."""
        with self._changing:
            if changed is not None and all(self._fits(item, entry) for item, entry in changed.items()):
                for view in filter(None, (self, self._public)):
                    view.item_index.update(changed)
                self._catalogue = catalogue
                vars(self).pop("never_generated", None)
                return self
        return type(self)(self._stored, catalogue)

    def _fits(self, item: str, entry: Item) -> bool:
        """Whether all that was derived from the item's entry when the model was built still holds."""
        if (code := self.item_index.code.get(item)) is None:
            return entry == UNLISTED
        old = self._first_entries.setdefault(item, self.item_index.entries[code])
        if old is _REMOVED or any(getattr(old, name) != getattr(entry, name) for name in _DERIVED_FROM):
            return False
        is_trained = code < self.item_index.trained_count
        if is_trained and self._bundle.arrays["dormant"][code] and entry.available:
            return (old.available, old.in_stock, old.listed) == (True, entry.in_stock, entry.listed)
        # A cold item is led to by its proxies only if it was on offer.
        is_cold = not is_trained or (self._public is not None and self._rare[code])
        return not is_cold or (old.listed == entry.listed and old.available >= entry.available)

    def probe(self) -> Floats:
        history = one_purchase(0)
        nothing = np.zeros(0, np.int32)
        first = np.zeros(1, np.int32)
        queries = [Query(nothing, 10, nothing), Query(first, 10, nothing, shopper=0, explain=True)]
        rankings = self.recommender.recommend(queries, history, float(history.baskets.day[0]))
        return np.concatenate([ranking.probabilities for ranking in rankings])

    def for_public(self) -> Self:
        """Built when first asked for, so a shop with no public key never pays for it."""
        with self._changing:
            if not self._public:
                view = copy.copy(self)
                view.item_index = self.item_index.for_public(self._rare)
                view.recommender = view._recommender()
                self._public = view
            return self._public

    def growth(self) -> Floats:
        """Per item, how fast its sales are rising."""
        parts, item_index = self._bundle.parts, self.item_index
        if "paper" in parts or "growth" not in (graph := parts["recommender"].parts["evidence"].arrays):
            cure = "Train the default recipe" if "paper" in parts else "Run `pannier refresh`"
            raise Conflict(f"Version {self.version} has not counted trends. {cure}.")
        growth = np.pad(graph["growth"], (0, len(item_index.items) - item_index.trained_count))
        return np.asarray(growth * item_index.has_sales * item_index.on_sale)

    @cached_property
    def generator_items(self) -> list[str]:
        """By the generator's own codes. One that no order holds any more is empty, and never generated."""
        items = [*self._bundle.values["items"], ""]
        return [items[code] for code in self._bundle.arrays["generator_codes"].tolist()]

    @cached_property
    def never_generated(self) -> Bools:
        """By those codes: a custom line, which may hold a customer's words, or a line that is no goods."""
        item_index = self.item_index
        banned = np.zeros(self.item_index.trained_count, bool)
        for code in np.flatnonzero(self._rare | ~item_index.eligible[: item_index.trained_count]).tolist():
            item = item_index.items[code]
            entry = item_index.entries[code]
            personal = item not in self._catalogue or is_custom(item, entry)
            non_goods = not entry.recommendable and is_non_goods(item, entry.name, entry.listed)
            banned[code] = (self._rare[code] and personal) or non_goods
        return np.asarray(np.append(banned, True)[self._bundle.arrays["generator_codes"]])

    def _recommender(self) -> Recommender:
        parts = self._bundle.parts
        if "paper" in parts:
            return PaperRecommender(parts["paper"], self.item_index)
        return DefaultRecommender(parts["recommender"], self.item_index)
