"""Steps through a shop's past, fitting everything but the ranker at each of several cuts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from app.artifacts.bundle import Bundle
from app.baskets.item_index import ItemIndex
from app.baskets.recommender.extractor import FeatureExtractor
from app.baskets.recommender.features import PRICE
from app.core.baskets import Baskets, TrainingData
from app.core.catalogue import Catalogue, Item
from training.baskets.config import RecommenderConfig
from training.baskets.recommender.autoencoder import AutoencoderTrainer
from training.baskets.recommender.examples import Examples, draw_examples
from training.baskets.recommender.forecast import Forecaster, forecast
from training.baskets.recommender.item_features import (
    TrainingWindow,
    feature_table,
    growth,
    repurchases,
    trends,
)
from training.baskets.recommender.neighbours import add_ease_weights, describe, find_neighbours, graph_bundle
from training.baskets.recommender.partial_baskets import HistoryLookup
from training.influence import limit_repeats
from training.run import Run

FOLDS = 4
MAX_FOLD = 30_000
"""A fold is a tenth of the purchases, or this many."""
_REPEATS = 4
"""The most partial baskets that the ranker gets from one basket."""


class Fold(NamedTuple):
    cut: int  # the purchases that were fitted on
    bundle: Bundle  # with no ranker
    item_index: ItemIndex  # on which what had not sold by then is unavailable

    def with_ranker(self, ranker: Bundle) -> Bundle:
        return self.bundle.plus(parts={"head": ranker})


class Backtest:
    """Gives the model as of the start of each fold, and last as fitted on everything.

    Each is large and none is kept here, so a caller that lets go of each holds only one at a time.
    """

    def __init__(
        self, sales: TrainingData, catalogue: Catalogue, config: RecommenderConfig, run: Run
    ) -> None:
        self._items, self._config, self._run, self._rng = sales.items, config, run, run.rng("examples")
        whole, self.baskets = counted(sales)
        self._described = describe(sales.items, catalogue)
        self._fold_size = _fold_size(whole)
        self._cuts = _cuts(whole, config)
        self._lookup = HistoryLookup(self.baskets)
        self._forecaster = Forecaster(whole, self._fold_size, run)
        self.autoencoder = AutoencoderTrainer(self._described.terms, config, run)
        sold, first_lines = np.unique(whole.baskets.items, return_index=True)
        self._first_sales = np.zeros(len(sales.items), np.int64)  # limits may have left an item with none
        self._first_sales[sold] = first_lines

    def advance(self) -> Fold:
        left, past, steps = next(self._cuts)
        self._run.progress("Finding neighbours", FOLDS - left, FOLDS + 1)
        cut, named = len(past), trends(past)
        forecaster = self._forecaster.learn(cut)
        named |= {"forecast": forecast(forecaster, named)} | repurchases(past)
        sold, item_features = named["rate"] > 0, feature_table(named)
        found = find_neighbours(past, item_features[:, PRICE], self._described, self._config.neighbours)
        add_ease_weights(found, past, self._config.ridge, self._run.device)

        since = past.baskets.starts[cut - self._fold_size]
        lately = past.baskets.items[since:]
        demand = max(int((self._first_sales[lately] >= since).sum()), 0.02 * len(lately)) / self._fold_size
        parts = {
            "evidence": graph_bundle(found, item_features, growth(named, past.faded_counts()), demand),
            "autoencoder": self.autoencoder.learn(past, steps),
            "forecaster": forecaster,
        }
        # An item is only in the vocabulary because it sells later, which the ranker must not learn.
        unsold = {self._items[code]: Item(available=False) for code in np.flatnonzero(~sold)}
        bundle = Bundle(values={"candidates": self._config.candidates}, parts=parts)
        return Fold(cut, bundle, ItemIndex(self._items, unsold))

    def examples(self, fold: Fold) -> Iterator[Examples]:
        """From the fold after its cut."""
        # A small catalogue has fewer situations to learn.
        most = min(self._config.head_carts, 10_000 + 10 * len(self._items))
        carts = min(_REPEATS * self._fold_size, most // FOLDS)
        extractor = FeatureExtractor(fold.bundle, fold.item_index)
        return draw_examples(extractor, self._lookup, fold.cut, fold.cut + self._fold_size, carts, self._rng)


def train_on_other_process(
    sales: TrainingData, catalogue: Catalogue, config: RecommenderConfig, run: Run
) -> None:
    """The part of a backtest that the other processes of a distributed training run too."""
    autoencoder = AutoencoderTrainer(describe(sales.items, catalogue).terms, config, run)
    for _, past, steps in _cuts(counted(sales)[0], config):
        autoencoder.learn(past, steps)


def counted(sales: TrainingData) -> tuple[TrainingWindow, Baskets]:
    """The purchases with limited repeats, for neighbours; and the same ones whole, for examples."""
    limited = limit_repeats(sales)
    rows = np.flatnonzero(limited.baskets.sizes)
    return TrainingWindow.of(limited.take(rows)), TrainingWindow.of(sales.take(rows)).baskets


def _fold_size(whole: TrainingWindow) -> int:
    return min(len(whole) // 10, MAX_FOLD)


def _cuts(whole: TrainingWindow, config: RecommenderConfig) -> Iterator[tuple[int, TrainingWindow, int]]:
    """The folds still to come, the purchases before them, and the auto-encoder's steps on those."""
    steps = min(int(config.epochs * len(whole) / config.batch_size), config.most_steps)
    for left in range(FOLDS, -1, -1):
        past = whole.before(len(whole) - left * _fold_size(whole))
        yield left, past, 5 + steps // (2 if left == FOLDS else 2 * FOLDS)
