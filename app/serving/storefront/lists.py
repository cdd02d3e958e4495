"""From a request to a model's query, and from its ranking to a reply. Every kind of list passes here."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from app.baskets.item_index import ItemIndex
from app.baskets.query import Ordering, Query, RankBy, Ranking
from app.baskets.reranking.reranker import Reranker
from app.baskets.similar.measure import ItemVectors
from app.core.arrays import Floats, Ints
from app.core.times import now_us
from app.serving.storefront.requests import ListRequest
from app.serving.storefront.rule_index import RuleIndex
from app.serving.storefront.rules import RuleSet

_NOTHING: Ints = np.zeros(0, np.int32)


class Storefront:
    """One version's items under one set of rules. It is replaced when either changes."""

    def __init__(
        self,
        item_index: ItemIndex,
        rule_set: RuleSet,
        demand: Floats,
        growth: Floats | None,
        vectors: ItemVectors,
    ) -> None:
        self._index, self.rule_set = item_index, rule_set
        self.rules = RuleIndex(rule_set, item_index, demand)
        self.reranker = Reranker(item_index, demand, growth, vectors, self.rules.arrays)

    def query(
        self,
        request: ListRequest,
        given: Sequence[str],
        rank_by: RankBy = "probability",
        min_probability: float = 0,
    ) -> Query:
        """`given` is the cart, or the item for which others are wanted."""
        item_index, rules = self._index, self.rules
        cart = item_index.codes(given)
        one_per_group = not request.variants and request.candidates is None
        banned = item_index.codes(request.exclude) if request.exclude else _NOTHING
        if one_per_group and item_index.variants:
            groups = {item_index.entries[code].group for code in cart.tolist()}
            siblings = [code for group in groups if group for code in item_index.variants[group]]
            banned = np.array(sorted({*banned.tolist(), *siblings}), np.int32)
        applying = rules.matching(given, request.placement) & rules.running(now_us()) if rules.names else 0
        ordering = Ordering(rank_by, one_per_group, request.variety, min_probability, applying)
        return Query(cart, request.k, banned, self._only(request), ordering=ordering)

    def _only(self, request: ListRequest) -> Ints | None:
        """An item with no known price passes no limit on it."""
        item_index = self._index
        candidates = None if request.candidates is None else item_index.codes(request.candidates)
        if not request.filters_catalogue():
            return candidates
        passes = ~item_index.categories.mask(request.exclude_categories or ())
        if request.categories is not None:
            passes &= item_index.categories.mask(request.categories)
        if request.tags is not None:
            passes &= item_index.tags.mask(request.tags)
        if request.min_price is not None:
            passes &= item_index.prices >= request.min_price
        if request.max_price is not None:
            passes &= item_index.prices <= request.max_price
        return (
            np.flatnonzero(passes).astype(np.int32) if candidates is None else candidates[passes[candidates]]
        )

    def entries(self, request: ListRequest, ranking: Ranking, score: str) -> list[dict[str, Any]]:
        """`score` is the name of the model's number."""
        items, catalogue = self._index.items, self._index.entries
        scored = zip(ranking.items.tolist(), ranking.probabilities.tolist(), strict=True)
        found: list[dict[str, Any]]
        if request.details:
            found = [
                {
                    "item": items[code],
                    score: value,
                    "name": (entry := catalogue[code]).name,
                    "price": price if price >= 0 else None,
                    "category": entry.category,
                    "url": entry.url,
                    "image": entry.image,
                }
                for (code, value), price in zip(
                    scored, self._index.prices[ranking.items].tolist(), strict=True
                )
            ]
        else:
            found = [
                {"item": items[code], score: value, "name": catalogue[code].name} for code, value in scored
            ]
        if names := self.rules.names:
            for one, rule in zip(found, ranking.rules.tolist(), strict=True):
                if rule >= 0:
                    one["rule"] = names[rule]
        return found

    def unknown(self, request: ListRequest, given: Sequence[str]) -> dict[str, list[str]]:
        """What the request names that the catalogue lacks."""
        item_index = self._index
        found = {"unknown_items": list({item: None for item in given if item not in item_index.code})}
        if request.categories or request.exclude_categories:
            named = [*(request.categories or ()), *(request.exclude_categories or ())]
            found["unknown_categories"] = item_index.categories.unknown(named)
        if request.tags:
            found["unknown_tags"] = item_index.tags.unknown(request.tags)
        return found
