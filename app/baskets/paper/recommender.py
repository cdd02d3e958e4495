"""Recommendations from the paper's auto-encoder, which takes the cart for a corrupted basket."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from app.artifacts.bundle import Bundle
from app.baskets.item_index import ItemIndex
from app.baskets.paper.network import AutoEncoder
from app.baskets.paper.sampling import ItemSets
from app.baskets.query import Query, Ranking, Reason
from app.baskets.reranking.reranker import Reranker
from app.core.arrays import Floats, Ints, chunks
from app.core.baskets import Histories

_CARTS_AT_ONCE = 64
_REASONS = 3


class PaperRecommender:
    """It knows nothing of shoppers, and gives an item that it was not trained on no chance."""

    def __init__(self, bundle: Bundle, item_index: ItemIndex) -> None:
        self._network = AutoEncoder.load(bundle)
        self._index = item_index
        self.demand = self._per_item(self._network.support.numpy())
        self._plain = Reranker(item_index, self.demand)

    def recommend(
        self,
        queries: Sequence[Query],
        histories: Histories | None,
        now: float,
        reranker: Reranker | None = None,
    ) -> list[Ranking]:
        rankings: list[Ranking] = []
        rank = partial(self._rank, reranker or self._plain)
        for batch in (queries[chunk] for chunk in chunks(len(queries), _CARTS_AT_ONCE)):
            carts = [query.cart[self._index.has_sales[query.cart]] for query in batch]
            rankings += map(rank, batch, carts, self._network.chances(ItemSets.of(carts)))
        return rankings

    def _rank(self, reranker: Reranker, query: Query, cart: Ints, outputs: Floats) -> Ranking:
        # Training rejects empty inputs, so the network's answer to one means nothing.
        ranking = reranker.rank_all(query, (self._per_item(outputs) if len(cart) else self.demand).take)
        because = self._reasons(cart, ranking.items) if query.explain else None
        return ranking._replace(used_cart=len(cart) > 0, because=because)

    def _per_item(self, outputs: Floats) -> Floats:
        chances = np.zeros(len(self._index.items), np.float32)
        chances[: len(outputs)] = outputs
        return np.asarray(chances * self._index.has_sales * self._index.on_sale)

    def _reasons(self, cart: Ints, items: Ints) -> list[list[Reason]]:
        if self._index.is_public:  # this recipe does not count who shares a pair
            return [[] for _ in items]
        trained = self._index.has_sales[items]
        gains = np.zeros((len(items), len(cart)), np.float32)
        gains[trained] = self._network.gains(cart, items[trained])
        strongest = np.argsort(-gains, axis=1, kind="stable")[:, :_REASONS]
        return [
            [Reason(int(cart[position]), False) for position in positions if row[position] > 0]
            for row, positions in zip(gains, strongest, strict=True)
        ]
