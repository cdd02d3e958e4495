"""The default recommender, as serving uses it."""

from collections.abc import Iterator, Sequence

import torch

from app.artifacts.bundle import Bundle
from app.baskets.item_index import ItemIndex
from app.baskets.query import Query, Ranking
from app.baskets.recommender.extractor import FeatureExtractor, visits_of
from app.baskets.recommender.network import Ranker
from app.baskets.recommender.reasons import reasons
from app.baskets.reranking.arranging import Scored
from app.baskets.reranking.reranker import Reranker
from app.core.baskets import Histories

_ROWS = 4_096
"""Candidates scored in one go: enough to share the cost of each call, few enough to stay in cache."""


class DefaultRecommender:
    def __init__(self, bundle: Bundle, item_index: ItemIndex) -> None:
        self._extractor = FeatureExtractor(bundle, item_index)
        self._ranker = Ranker.load(bundle.parts["head"])
        self._shared = bundle.arrays["shared"] if item_index.is_public else None
        self.demand, self.graph = self._extractor.demand, self._extractor.graph

    def recommend(
        self,
        queries: Sequence[Query],
        histories: Histories | None,
        now: float,
        reranker: Reranker | None = None,
    ) -> list[Ranking]:
        reranker = reranker or self._extractor.plain
        groups: tuple[list[int], list[int]] = ([], [])
        for position, query in enumerate(queries):
            groups[visits_of(query, histories) != (0, 0)].append(position)
        answers: dict[int, Ranking] = {}
        with torch.inference_mode():
            for group, known in zip(groups, (None, histories), strict=True):
                for chunk in self._chunks(queries, group):
                    rankings = self._rank([queries[position] for position in chunk], known, now, reranker)
                    answers.update(zip(chunk, rankings, strict=True))
        return [answers[position] for position in range(len(queries))]

    def _chunks(self, queries: Sequence[Query], group: list[int]) -> Iterator[list[int]]:
        start = rows = 0
        for end, position in enumerate(group, 1):
            rows += self._extractor.wanted(queries[position].k)
            if rows >= _ROWS or end == len(group):
                yield group[start:end]
                start, rows = end, 0

    def _rank(
        self, queries: list[Query], histories: Histories | None, now: float, reranker: Reranker
    ) -> Iterator[Ranking]:
        found = self._extractor.read(queries, histories, now, reranker)
        chances = self._ranker(torch.from_numpy(found.features)).sigmoid_().numpy()
        chances *= self._extractor.graph.on_sale[found.items]
        lists = reranker.arrange(queries, Scored(found.bounds, found.items, chances))
        for query, entries, used_cart in zip(queries, lists, (found.cart_sizes > 0).tolist(), strict=True):
            because = (
                reasons(self._extractor, query, histories, entries[0], self._shared)
                if query.explain
                else None
            )
            yield Ranking(*entries, used_cart, histories is not None, because)
