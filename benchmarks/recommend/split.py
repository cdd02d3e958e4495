"""The protocol: fit on the oldest 90%, show a random part of each later basket, and ask for the rest."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from app.baskets.query import Ranking, Recommender
from app.core.arrays import Bools, Floats, Ints, offsets
from app.core.baskets import Baskets, TrainingData
from training.baskets.evaluation import K, ndcg, top_items, unfinished_carts
from training.baskets.recommender.partial_baskets import (
    HistoryLookup,
    PartialBasket,
    anonymous,
    draw,
    in_batches,
)

CARTS = 5_000
"""Drawn from the later baskets. Where those are fewer, each is cut in several ways."""
Scorer = Callable[[list[PartialBasket]], Floats]
"""Gives [partial baskets, items]."""


@dataclass(frozen=True, eq=False)
class Split:
    past: TrainingData
    baskets: Baskets  # past and later purchases; items that the past lacks have the highest codes
    items: list[str]
    cart_count: int = CARTS

    @cached_property
    def matrix(self) -> sp.csr_array:
        return self.past.baskets.matrix(len(self.past.items))

    @cached_property
    def partials(self) -> list[PartialBasket]:
        rng = np.random.default_rng(0)
        return unfinished_carts(self.baskets, self._entries(rng), rng)

    def known(self, partials: list[PartialBasket]) -> list[PartialBasket]:
        """Items that the past lacks leave the cart. Those still to be found stay, and count as misses."""
        return [
            partial._replace(cart=partial.cart[partial.cart < len(self.past.items)]) for partial in partials
        ]

    def carts(self, partials: list[PartialBasket]) -> sp.csr_array:
        starts = offsets([len(partial.cart) for partial in partials])
        columns = (
            np.ones(starts[-1], np.float32),
            np.concatenate([partial.cart for partial in partials]),
            starts,
        )
        return sp.csr_array(columns, (len(partials), len(self.past.items)))

    def score(self, scorer: Scorer) -> float:
        partials, lists = self.known(self.partials), list[Ints]()
        for batch in in_batches(partials, 500):
            lists += [top_items(row, partial.cart) for row, partial in zip(scorer(batch), batch, strict=True)]
        return float(ndcg(lists, partials).mean())

    def rank(self, recommender: Recommender, shoppers: bool) -> float:
        answers = self._ask(recommender, self.partials, shoppers)
        return float(ndcg([answer.items for answer in answers], self.partials).mean())

    def calibration(self, recommender: Recommender, shoppers: bool) -> float:
        """Predicted over observed hits in the top ten, for carts at any moment, finished ones too."""
        rng = np.random.default_rng(1)
        entries = self._entries(rng)
        partials = draw(self.baskets, entries, rng.integers(1, self.baskets.sizes[entries] + 1), rng)
        answers = self._ask(recommender, partials, shoppers)
        hits = sum(np.isin(a.items, partial.rest).sum() for a, partial in zip(answers, partials, strict=True))
        return float(sum(answer.probabilities.sum() for answer in answers) / hits)

    def _ask(self, recommender: Recommender, partials: list[PartialBasket], shoppers: bool) -> list[Ranking]:
        partials = self.known(partials)
        if not shoppers:
            return recommender.recommend(*anonymous(partials, K))
        # History ends at the cut, as it does for the peers.
        return recommender.recommend(*HistoryLookup(self.baskets).known(partials, K, len(self.past.baskets)))

    def _entries(self, rng: np.random.Generator) -> Ints:
        return np.sort(
            np.resize(rng.permutation(np.arange(len(self.past.baskets), len(self.baskets))), self.cart_count)
        )


def split(sales: TrainingData, withheld: Bools | None = None, cut: int | None = None) -> Split:
    """`withheld` marks items whose past sales are erased, which makes them new. `cut` counts purchases."""
    baskets = sales.baskets.purchases()
    cut = cut or len(baskets) * 9 // 10
    kept = np.ones(len(baskets.items), bool) if withheld is None else ~withheld[baskets.items]
    kept[baskets.starts[cut] :] = True
    baskets = replace(baskets, starts=offsets(kept.astype(int))[baskets.starts], items=baskets.items[kept])
    cut, baskets = int(np.count_nonzero(baskets.sizes[:cut])), baskets.purchases()
    lines = baskets.starts[cut]
    sold = np.bincount(baskets.items[:lines], minlength=len(sales.items)) > 0
    order = np.argsort(~sold, kind="stable")
    baskets = replace(baskets, items=np.argsort(order).astype(np.int32)[baskets.items])
    items = [sales.items[code] for code in order]
    amounts = sales.quantities[kept][:lines], sales.prices[kept][:lines]
    return Split(
        TrainingData(baskets.take(np.arange(cut)), items[: sold.sum()], sales.stores, *amounts),
        baskets,
        items,
    )
