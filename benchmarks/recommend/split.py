"""The protocol: fit on the oldest 90%, show a random part of each later basket, and ask for the rest."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from app.arrays import Bools, Floats, Ints, offsets
from app.baskets.query import Ranking, Recommender
from app.ledger import Ledger, Sales
from training.baskets.evaluation import K, ndcg, top_items, unfinished_carts
from training.baskets.recommender.moments import Moment, Timeline, anonymous, draw_moments, in_batches

CARTS = 5_000
"""Drawn from the later baskets. Where those are fewer, each is shown at several moments."""
Scorer = Callable[[list[Moment]], Floats]
"""Gives [moments, items]."""


@dataclass(frozen=True, eq=False)
class Split:
    past: Sales
    ledger: Ledger  # past and later purchases; items that the past lacks have the highest codes
    items: list[str]

    @cached_property
    def baskets(self) -> sp.csr_array:
        return self.past.ledger.matrix(len(self.past.items))

    @cached_property
    def moments(self) -> list[Moment]:
        rng = np.random.default_rng(0)
        return unfinished_carts(self.ledger, self._entries(rng), rng)

    def known(self, moments: list[Moment]) -> list[Moment]:
        """Items that the past lacks leave the cart. Those still to be found stay, and count as misses."""
        return [moment._replace(cart=moment.cart[moment.cart < len(self.past.items)]) for moment in moments]

    def carts(self, moments: list[Moment]) -> sp.csr_array:
        starts = offsets([len(moment.cart) for moment in moments])
        columns = (
            np.ones(starts[-1], np.float32),
            np.concatenate([moment.cart for moment in moments]),
            starts,
        )
        return sp.csr_array(columns, (len(moments), len(self.past.items)))

    def score(self, scorer: Scorer) -> float:
        moments, lists = self.known(self.moments), list[Ints]()
        for batch in in_batches(moments, 500):
            lists += [top_items(row, moment.cart) for row, moment in zip(scorer(batch), batch, strict=True)]
        return float(ndcg(lists, moments).mean())

    def rank(self, recommender: Recommender, shoppers: bool) -> float:
        answers = self._ask(recommender, self.moments, shoppers)
        return float(ndcg([answer.items for answer in answers], self.moments).mean())

    def calibration(self, recommender: Recommender, shoppers: bool) -> float:
        """Predicted over observed hits in the top ten, for carts at any moment, finished ones too."""
        rng = np.random.default_rng(1)
        entries = self._entries(rng)
        moments = draw_moments(self.ledger, entries, rng.integers(1, self.ledger.sizes[entries] + 1), rng)
        answers = self._ask(recommender, moments, shoppers)
        hits = sum(np.isin(a.items, moment.rest).sum() for a, moment in zip(answers, moments, strict=True))
        return float(sum(answer.probabilities.sum() for answer in answers) / hits)

    def _ask(self, recommender: Recommender, moments: list[Moment], shoppers: bool) -> list[Ranking]:
        moments = self.known(moments)
        if not shoppers:
            return recommender.recommend(*anonymous(moments, K))
        # History ends at the cut, as it does for the peers.
        return recommender.recommend(*Timeline(self.ledger).known(moments, K, len(self.past.ledger)))

    def _entries(self, rng: np.random.Generator) -> Ints:
        return np.sort(np.resize(rng.permutation(np.arange(len(self.past.ledger), len(self.ledger))), CARTS))


def split(sales: Sales, withheld: Bools | None = None) -> Split:
    """`withheld` marks items whose past sales are erased, which makes them new."""
    ledger = sales.ledger.purchases()
    cut = len(ledger) * 9 // 10
    kept = np.ones(len(ledger.items), bool) if withheld is None else ~withheld[ledger.items]
    kept[ledger.starts[cut] :] = True
    ledger = replace(ledger, starts=offsets(kept.astype(int))[ledger.starts], items=ledger.items[kept])
    cut, ledger = int(np.count_nonzero(ledger.sizes[:cut])), ledger.purchases()
    lines = ledger.starts[cut]
    sold = np.bincount(ledger.items[:lines], minlength=len(sales.items)) > 0
    order = np.argsort(~sold, kind="stable")
    ledger = replace(ledger, items=np.argsort(order).astype(np.int32)[ledger.items])
    items = [sales.items[code] for code in order]
    amounts = sales.quantities[kept][:lines], sales.prices[kept][:lines]
    return Split(
        Sales(ledger.take(np.arange(cut)), items[: sold.sum()], sales.stores, *amounts), ledger, items
    )
