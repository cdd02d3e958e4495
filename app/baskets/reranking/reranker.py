"""The stage as the models call it."""

import threading
from collections.abc import Callable, Sequence

import numpy as np

from app.baskets.item_index import ItemIndex
from app.baskets.query import RANK_BY, Query, Ranking
from app.baskets.recommender.top_k import sort_keys
from app.baskets.reranking.arranging import Entries, Scored, arrange
from app.baskets.reranking.lists import ItemArrays, Lists, RuleArrays
from app.baskets.reranking.shortlist import PIN_CANDIDATES, shortlist
from app.baskets.similar.measure import NO_VECTORS, ItemVectors
from app.core.arrays import Floats, Ints, offsets

_RANK_BY = {name: code for code, name in enumerate(RANK_BY)}
_SHRINKAGE, _HARDLY_SOLD = 2, 0.01
_UNRELATED_LIFT = 0.6
"""Under one, since part of a purchase is in the cart already."""
_SPARE = 300
"""Where every item has a score, so many more than k are kept for groups and variety to choose from."""


class Reranker:
    """It shares the index's prices and costs, so it follows their changes. Any thread may call it."""

    def __init__(
        self,
        item_index: ItemIndex,
        demand: Floats,
        growth: Floats | None = None,
        vectors: ItemVectors = NO_VECTORS,
        rules: RuleArrays | None = None,
    ) -> None:
        count = len(item_index.items)
        self._index, self._vectors, self._threads = item_index, vectors, threading.local()
        self._rules = rules or RuleArrays.of([], [], [], count)
        self._pins = sum(1 << rule for rule in np.flatnonzero(self._rules.positions).tolist())
        self._items = ItemArrays(
            np.stack([np.arange(count, dtype=np.int32), item_index.groups]),
            item_index.id_ranks,
            item_index.prices,
            item_index.costs,
            _lift_terms(demand),
            np.zeros(count, np.float32) if growth is None else growth,
        )

    def lists(self, queries: Sequence[Query]) -> Lists:
        if not hasattr(self._threads, "scratch"):
            self._threads.scratch = np.zeros((4, len(self._index.items)), np.int64)
        width = len(self._rules.factors) // 8 + 1
        settings = [(q.k, _RANK_BY[q.ordering.rank_by], *q.ordering[1:4]) for q in queries]
        bits = b"".join([query.ordering.rules.to_bytes(width, "little") for query in queries])
        active = np.frombuffer(bits, np.uint8).reshape(-1, width)
        return Lists(self._items, self._rules, np.array(settings, np.float64), active, self._threads.scratch)

    def room_for_pins(self, queries: Sequence[Query]) -> int:
        """The most candidates that `shortlist` adds for them."""
        if not self._pins:
            return 0
        return PIN_CANDIDATES * sum([min((q.ordering.rules & self._pins).bit_count(), q.k) for q in queries])

    def arrange(self, queries: Sequence[Query], scored: Scored) -> list[tuple[Ints, Floats, Ints]]:
        """Each list's items, their probabilities, and the rules that moved them."""
        room = sum([query.k for query in queries])
        out = Entries(
            np.zeros(len(queries) + 1, np.int64), np.empty(room, np.int64), np.empty(room, np.int32)
        )
        arrange(self.lists(queries), self._vectors, scored, out)
        bounds = out.bounds.tolist()
        rows = out.rows[: bounds[-1]]
        items, probabilities = scored.items[rows], scored.probabilities[rows]
        spans = map(slice, bounds, bounds[1:])
        return [(items[span], probabilities[span], out.rules[span]) for span in spans]

    def rank_all(self, query: Query, score: Callable[[Ints], Floats]) -> Ranking:
        """For a model that scores all the allowed items at once, in float32 and not negative."""
        allowed = self._index.eligible.copy()
        allowed[query.cart] = allowed[query.banned] = False
        items = np.flatnonzero(allowed) if query.only is None else query.only[allowed[query.only]]
        scores = score(items.astype(np.int32))
        keys = sort_keys(scores, items)
        kept = keys[: shortlist(self.lists([query]), 0, keys, len(keys), 2 * query.k + _SPARE)]
        scored = Scored(offsets([len(kept)]), kept.astype(np.int32), scores[items.searchsorted(kept)])
        return Ranking(*self.arrange([query], scored)[0])


def _lift_terms(demand: Floats) -> Floats:
    """Lift is the probability over the usual demand, shrunk so that a faint rise of a rare item cannot lead.

    It is shrunk towards the lift of an unrelated item, and for one that hardly sells, towards zero.
    """
    typical = np.square(demand).sum() / max(demand.sum(), 1e-9) + 1e-9  # the demand of a line's item
    sells = demand / (demand + _HARDLY_SOLD * typical)
    shrinkage = _SHRINKAGE * typical
    return np.column_stack([shrinkage * _UNRELATED_LIFT * sells, demand + shrinkage]).astype(np.float32)
