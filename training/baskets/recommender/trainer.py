"""Trains the default recommender.

The ranker learns from purchases that came after the neighbours were fitted, so it sees each feature as stale
and as noisy as it is in service.
"""

from typing import Any

from app.artifacts.bundle import Bundle
from app.baskets.recommender.scorer import DefaultRecommender
from app.core.baskets import TrainingData
from app.core.catalogue import Catalogue
from training.baskets.config import RecommenderConfig
from training.baskets.evaluation import evaluate, summarize
from training.baskets.recommender.folds import FOLDS, Backtest
from training.baskets.recommender.ranker import RankerTrainer
from training.baskets.recommender.shared_pairs import shared_pairs
from training.run import Run, TrainedModel

EPOCHS = 2
"""Of the ranker: once before the evaluation, and again with the newest fold."""


def train_recommender(
    sales: TrainingData, catalogue: Catalogue, config: RecommenderConfig, run: Run
) -> TrainedModel:
    backtest = Backtest(sales, catalogue, config, run)
    ranker, metrics = _train_ranker(backtest, config.head_width, run)
    bundle = backtest.advance().with_ranker(ranker)
    graph = bundle.parts["evidence"].arrays
    bundle = bundle.plus(
        arrays={"shared": shared_pairs(backtest.baskets, graph["starts"], graph["neighbours"])}
    )
    metrics["learning_curve"] = backtest.autoencoder.learning_curve()
    return TrainedModel(bundle, metrics, summarize(metrics))


def _train_ranker(backtest: Backtest, width: int, run: Run) -> tuple[Bundle, dict[str, Any]]:
    ranker = RankerTrainer(width, run)
    for _ in range(FOLDS - 1):
        ranker.add(backtest.examples(backtest.advance()))
    # Nothing in this recommender has seen the newest fold, so it gives the figures.
    fold = backtest.advance()
    recommender = DefaultRecommender(fold.with_ranker(ranker.learn(EPOCHS)), fold.item_index)
    metrics = evaluate(recommender, backtest.baskets, fold.cut, len(fold.item_index.items), run)
    ranker.add(backtest.examples(fold))
    return ranker.learn(EPOCHS), metrics
