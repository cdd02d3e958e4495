"""A loaded `baskets` version, joined with the catalogue as it stands."""

import copy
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
from app.database.non_goods import is_non_goods
from app.serving.kinds import Model, StoredVersion

_REMOVED = Item(available=False)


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

    def with_catalogue(self, catalogue: Catalogue) -> Self:
        return type(self)(self._stored, catalogue)

    def probe(self) -> Floats:
        history = one_purchase(0)
        nothing = np.zeros(0, np.int32)
        first = np.zeros(1, np.int32)
        queries = [Query(nothing, 10, nothing), Query(first, 10, nothing, shopper=0, explain=True)]
        rankings = self.recommender.recommend(queries, history, float(history.baskets.day[0]))
        return np.concatenate([ranking.probabilities for ranking in rankings])

    def for_public(self) -> Self:
        return self._public

    @cached_property
    def _public(self) -> Self:
        """Built when first asked for, so a shop with no public key never pays for it."""
        view = copy.copy(self)
        view.item_index = self.item_index.for_public(self._rare)
        view.recommender = view._recommender()
        return view

    @cached_property
    def never_generated(self) -> Bools:
        """Per trained item: a custom line, which may hold a customer's words, or a line that is no goods."""
        item_index = self.item_index
        banned = np.zeros(self.item_index.trained_count, bool)
        for code in np.flatnonzero(self._rare | ~item_index.eligible[: item_index.trained_count]).tolist():
            item = item_index.items[code]
            entry = item_index.entries[code]
            personal = item not in self._catalogue or is_custom(item, entry)
            non_goods = not entry.recommendable and is_non_goods(item, entry.name, entry.listed)
            banned[code] = (self._rare[code] and personal) or non_goods
        return banned

    def _recommender(self) -> Recommender:
        parts = self._bundle.parts
        if "paper" in parts:
            return PaperRecommender(parts["paper"], self.item_index)
        return DefaultRecommender(parts["recommender"], self.item_index)
