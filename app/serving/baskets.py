"""A loaded `baskets` version, joined with the catalogue as it stands."""

import copy
from functools import cached_property
from typing import Self

import numpy as np

from app.arrays import Bools
from app.artifacts.bundle import Bundle
from app.baskets.generator.amounts import Amounts
from app.baskets.generator.sequential import SequentialGenerator
from app.baskets.paper.chain import ChainGenerator
from app.baskets.paper.recommender import PaperRecommender
from app.baskets.query import Recommender
from app.baskets.recommender.scorer import DefaultRecommender
from app.baskets.shelf import Shelf
from app.buyers import FEWEST_BUYERS
from app.catalogue import UNLISTED, Catalogue, Item, is_custom
from app.non_goods import is_non_goods

_REMOVED = Item(available=False)


class BasketsModel:
    def __init__(self, version: str, bundle: Bundle, catalogue: Catalogue | None) -> None:
        """With no catalogue, every item of the version is on offer."""
        parts = bundle.parts
        self.version, self.stores, self._bundle = version, list(bundle.values["stores"]), bundle
        self.generator = (
            ChainGenerator(parts["paper"]) if "paper" in parts else SequentialGenerator(parts["generator"])
        )
        self.amounts = Amounts(parts["amounts"])
        self._catalogue = dict.fromkeys(bundle.values["items"], UNLISTED) if catalogue is None else catalogue
        self._rare: Bools = bundle.arrays["buyers"] < FEWEST_BUYERS
        # Of an item with neither sales in training nor a word in the catalogue, nothing can be said.
        described = {item: entry for item, entry in self._catalogue.items() if entry != UNLISTED}
        removed = {item: _REMOVED for item in bundle.values["items"] if item not in self._catalogue}
        self.shelf = Shelf(bundle.values["items"], described | removed, bundle.arrays["dormant"])
        self.recommender = self._recommender()

    def restocked(self, catalogue: Catalogue) -> Self:
        return type(self)(self.version, self._bundle, catalogue)

    @cached_property
    def public(self) -> Self:
        """As a public key sees it. A shop that has no such key never pays for it."""
        view = copy.copy(self)
        view.shelf = self.shelf.for_public(self._rare)
        view.recommender = view._recommender()
        return view

    @cached_property
    def never_generated(self) -> Bools:
        """Per trained item: a custom line, which may hold a customer's words, or a line that is no goods."""
        shelf, barred = self.shelf, np.zeros(self.shelf.trained_count, bool)
        for code in np.flatnonzero(self._rare | ~shelf.eligible[: shelf.trained_count]).tolist():
            item, entry = shelf.items[code], shelf.entries[code]
            personal = item not in self._catalogue or is_custom(item, entry)
            non_goods = not entry.recommendable and is_non_goods(item, entry.name, entry.listed)
            barred[code] = (self._rare[code] and personal) or non_goods
        return barred

    def _recommender(self) -> Recommender:
        parts = self._bundle.parts
        if "paper" in parts:
            return PaperRecommender(parts["paper"], self.shelf)
        return DefaultRecommender(parts["recommender"], self.shelf)
