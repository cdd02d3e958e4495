"""Replays a shop's past, fitting everything but the head at each of several cuts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from app.artifacts.bundle import Bundle
from app.baskets.recommender.reader import SignalReader
from app.baskets.recommender.signals import PRICE, TRAITS
from app.baskets.shelf import Shelf
from app.catalogue import Catalogue, Item
from app.ledger import Ledger, Sales
from training.baskets.recommender.autoencoder import AutoencoderTrainer
from training.baskets.recommender.config import RecommenderConfig
from training.baskets.recommender.examples import Examples, draw_examples
from training.baskets.recommender.forecast import Forecaster
from training.baskets.recommender.links import describe, item_links
from training.baskets.recommender.moments import Timeline
from training.baskets.recommender.traits import Past, repurchases, trends
from training.influence import limit_repeats
from training.run import Run

FOLDS = 4
LONGEST_FOLD = 30_000
"""A fold is a tenth of the purchases, or this many."""
_REPEATS = 4
"""The most moments at which the head sees one basket."""


class Stage(NamedTuple):
    cut: int  # the purchases that were fitted on
    bundle: Bundle  # with no head
    shelf: Shelf  # on which what had not sold by then is unavailable

    def with_head(self, head: Bundle) -> Bundle:
        return Bundle(values=self.bundle.values, parts={**self.bundle.parts, "head": head})


class Replay:
    """Gives a stage at the start of each fold, and a last one fitted on everything.

    A stage is large and none is kept here, so a caller that lets go of each holds only one at a time.
    """

    def __init__(self, sales: Sales, catalogue: Catalogue, config: RecommenderConfig, run: Run) -> None:
        self._items, self._config, self._run, self._rng = sales.items, config, run, run.rng("examples")
        whole, self.ledger = _counted(sales)
        self._terms, self._fold, self._cuts = (
            describe(sales.items, catalogue),
            _fold(whole),
            _cuts(whole, config),
        )
        self._timeline, self._forecaster = Timeline(self.ledger), Forecaster(whole, self._fold, run)
        self.autoencoder = AutoencoderTrainer(self._terms, config, run)
        sold, first_lines = np.unique(whole.ledger.items, return_index=True)
        self._first_sales = np.zeros(len(sales.items), np.int64)  # limits may have left an item with none
        self._first_sales[sold] = first_lines

    def advance(self) -> Stage:
        left, past, steps = next(self._cuts)
        self._run.progress("Linking items", FOLDS - left, FOLDS + 1)
        cut, named = len(past), trends(past)
        named |= {"forecast": self._forecaster.forecast(cut, named)} | repurchases(past)
        sold = named["rate"] > 0
        traits = (np.column_stack([named[name] for name in TRAITS]) * sold[:, None]).astype(np.float32)
        links = item_links(past, traits[:, PRICE], self._terms, self._config, self._run.device)

        since = past.ledger.starts[cut - self._fold]
        lately = past.ledger.items[since:]
        demand = max(int((self._first_sales[lately] >= since).sum()), 0.02 * len(lately)) / self._fold
        parts = {
            "evidence": Bundle({"traits": traits, **links._asdict()}, {"newcomer_demand": demand}),
            "autoencoder": self.autoencoder.learn(past, steps),
        }
        # An item is only in the vocabulary because it sells later, which the head must not learn.
        unsold = {self._items[code]: Item(available=False) for code in np.flatnonzero(~sold)}
        bundle = Bundle(values={"candidates": self._config.candidates}, parts=parts)
        return Stage(cut, bundle, Shelf(self._items, unsold))

    def examples(self, stage: Stage) -> Iterator[Examples]:
        """From the fold after its cut."""
        # A small catalogue has fewer situations to learn.
        most = min(self._config.head_carts, 10_000 + 10 * len(self._items))
        carts, reader = min(_REPEATS * self._fold, most // FOLDS), SignalReader(stage.bundle, stage.shelf)
        return draw_examples(reader, self._timeline, stage.cut, stage.cut + self._fold, carts, self._rng)


def assist(sales: Sales, catalogue: Catalogue, config: RecommenderConfig, run: Run) -> None:
    """The part of a replay that every member of a team runs."""
    autoencoder = AutoencoderTrainer(describe(sales.items, catalogue), config, run)
    for _, past, steps in _cuts(_counted(sales)[0], config):
        autoencoder.learn(past, steps)


def _counted(sales: Sales) -> tuple[Past, Ledger]:
    """The purchases with limited repeats, for evidence; and the same ones whole, for examples."""
    limited = limit_repeats(sales)
    rows = np.flatnonzero(limited.ledger.sizes)
    return Past.of(limited.take(rows)), Past.of(sales.take(rows)).ledger


def _fold(whole: Past) -> int:
    return min(len(whole) // 10, LONGEST_FOLD)


def _cuts(whole: Past, config: RecommenderConfig) -> Iterator[tuple[int, Past, int]]:
    """The folds still to come, the purchases before them, and the auto-encoder's steps on those."""
    steps = min(int(config.epochs * len(whole) / config.batch_size), config.most_steps)
    for left in range(FOLDS, -1, -1):
        yield (
            left,
            whole.before(len(whole) - left * _fold(whole)),
            5 + steps // (2 if left == FOLDS else 2 * FOLDS),
        )
