"""A loaded `baskets` version, joined with the catalogue as it stands."""

import copy
import threading
from functools import cached_property, partial
from typing import Self

import numpy as np

from app.baskets import format_1
from app.baskets.generator.amounts import Amounts
from app.baskets.generator.sequential import SequentialGenerator
from app.baskets.item_index import ItemIndex
from app.baskets.paper.chain import ChainGenerator
from app.baskets.paper.recommender import PaperRecommender
from app.baskets.prices import UsualPrices
from app.baskets.query import Query, RankBy, Recommender
from app.baskets.recommender.scorer import DefaultRecommender
from app.baskets.similar.substitutes import Substitutes
from app.core.arrays import Bools, Floats
from app.core.baskets import one_purchase
from app.core.buyers import MIN_BUYERS
from app.core.catalogue import UNLISTED, Catalogue, Item, is_custom
from app.core.errors import Conflict
from app.database.non_goods import is_non_goods
from app.serving.kinds import Model, StoredVersion
from app.serving.storefront.lists import Storefront
from app.serving.storefront.rules import NO_RULES, RuleSet

_REMOVED = Item(available=False)
_DERIVED_FROM = ("name", "category", "group", "tags", "recommendable", "name_is_private")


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
        sold_at = UsualPrices(**parts["prices"].arrays)
        self._build(
            ItemIndex(bundle.values["items"], described | removed, bundle.arrays["dormant"], sold_at),
            NO_RULES,
        )
        self._public: Self | None = None
        self._first_entries: dict[str, Item] = {}  # of the items that have changed since
        self._changing = threading.Lock()

    def with_catalogue(self, catalogue: Catalogue, changed: Catalogue | None) -> Self:
        """A change of stock or price is made in place, at a cost that is free of the catalogue's size."""
        with self._changing:
            if changed is not None and all(self._fits(item, entry) for item, entry in changed.items()):
                for view in self._views():
                    view.item_index.update(changed)
                self._catalogue = catalogue
                vars(self).pop("never_generated", None)
                return self
        return type(self)(self._stored, catalogue)

    def follow_rules(self, rule_set: RuleSet) -> None:
        with self._changing:
            for view in self._views():
                if view.storefront.rule_set is not rule_set:
                    view.storefront = view._storefront(rule_set)

    def _views(self) -> list[Self]:
        return [self, self._public] if self._public else [self]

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
        rankings.append(self.storefront.reranker.rank_all(queries[0], partial(self.substitutes.scores, 0)))
        return np.concatenate([ranking.probabilities for ranking in rankings])

    def for_public(self) -> Self:
        """Built when first asked for, so a shop with no public key never pays for it."""
        if self._public:  # without the lock, which is held while rules are indexed
            return self._public
        with self._changing:
            if not self._public:
                view = copy.copy(self)
                view._build(self.item_index.for_public(self._rare), self.storefront.rule_set)
                self._public = view
            return self._public

    def check_ranks_by(self, rank_by: RankBy) -> None:
        if rank_by == "trend" and self._growth is None:
            cure = "Train the default recipe" if "paper" in self._bundle.parts else "Run `pannier refresh`"
            raise Conflict(f"Version {self.version} has not counted trends. {cure}.")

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

    def _build(self, item_index: ItemIndex, rule_set: RuleSet) -> None:
        """All that differs between the view of a public key and that of the others."""
        parts, self.item_index, self._growth = self._bundle.parts, item_index, None
        self.recommender: Recommender
        if "paper" in parts:
            self.recommender, graph = PaperRecommender(parts["paper"], item_index), None
        else:
            self.recommender = default = DefaultRecommender(parts["recommender"], item_index)
            graph = default.graph
            if (growth := parts["recommender"].parts["evidence"].arrays.get("growth")) is not None:
                growth = np.pad(growth, (0, len(item_index.items) - item_index.trained_count))
                self._growth = growth * item_index.has_sales * item_index.on_sale
        self.substitutes = Substitutes(parts["similar"], item_index, self.recommender.demand, graph)
        self.storefront = self._storefront(rule_set)

    def _storefront(self, rule_set: RuleSet) -> Storefront:
        return Storefront(
            self.item_index, rule_set, self.recommender.demand, self._growth, self.substitutes.vectors
        )
