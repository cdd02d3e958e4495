"""The default recommender, as serving uses it."""

from collections.abc import Iterator, Sequence

import torch

from app.artifacts.bundle import Bundle
from app.baskets.query import Query, Ranking
from app.baskets.recommender.loops import sort_keys
from app.baskets.recommender.network import Head
from app.baskets.recommender.reader import SignalReader, visits_of
from app.baskets.recommender.reasons import reasons
from app.baskets.shelf import Shelf
from app.ledger import Histories

_ROWS = 4_096
"""Candidates scored in one go: enough to share the cost of each call, few enough to stay in cache."""


class DefaultRecommender:
    def __init__(self, bundle: Bundle, shelf: Shelf) -> None:
        self._reader = SignalReader(bundle, shelf)
        head = bundle.parts["head"]
        self._head = head.fill(Head(head.values["width"]))
        self._shared = bundle.arrays["shared"] if shelf.is_public else None

    def recommend(self, queries: Sequence[Query], histories: Histories | None, now: float) -> list[Ranking]:
        groups: tuple[list[int], list[int]] = ([], [])
        for position, query in enumerate(queries):
            groups[visits_of(query, histories) != (0, 0)].append(position)
        answers: dict[int, Ranking] = {}
        with torch.inference_mode():
            for group, known in zip(groups, (None, histories), strict=True):
                for chunk in self._chunks(queries, group):
                    answers.update(
                        zip(chunk, self._rank([queries[p] for p in chunk], known, now), strict=True)
                    )
        return [answers[position] for position in range(len(queries))]

    def _chunks(self, queries: Sequence[Query], group: list[int]) -> Iterator[list[int]]:
        start = rows = 0
        for end, position in enumerate(group, 1):
            rows += self._reader.wanted(queries[position].k)
            if rows >= _ROWS or end == len(group):
                yield group[start:end]
                start, rows = end, 0

    def _rank(self, queries: list[Query], histories: Histories | None, now: float) -> Iterator[Ranking]:
        found = self._reader.read(queries, histories, now)
        chances = self._head(torch.from_numpy(found.signals)).sigmoid_().numpy()
        chances *= self._reader.evidence.on_sale[found.items]
        keys, bounds = -sort_keys(chances, found.items), found.bounds.tolist()
        used = (found.cart_sizes > 0).tolist()
        for query, start, end, used_cart in zip(queries, bounds, bounds[1:], used, strict=False):
            best = keys[start:end].argsort()[: query.k] + start
            items = found.items[best]
            because = reasons(self._reader, query, histories, items, self._shared) if query.explain else None
            yield Ranking(items, chances[best], used_cart, histories is not None, because)
