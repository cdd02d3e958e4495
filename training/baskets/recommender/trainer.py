"""Trains the default recommender.

The head learns from purchases that came after the evidence was fitted, so it sees each signal as stale
and as noisy as it is in service.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from app.artifacts.bundle import Bundle
from app.baskets.recommender.scorer import DefaultRecommender
from app.catalogue import Catalogue
from app.ledger import Sales
from training.baskets.evaluation import evaluate, summarize
from training.baskets.recommender.config import RecommenderConfig
from training.baskets.recommender.head import HeadTrainer
from training.baskets.recommender.shared_pairs import shared_pairs
from training.baskets.recommender.stages import FOLDS, Replay
from training.run import Run, Trained

EPOCHS = 2
"""Of the head: once before the evaluation, and again with the newest fold."""


def train_recommender(sales: Sales, catalogue: Catalogue, config: RecommenderConfig, run: Run) -> Trained:
    replay = Replay(sales, catalogue, config, run)
    head, metrics = _train_head(replay, config.head_width, run)
    bundle = replay.advance().with_head(head)
    links = bundle.parts["evidence"].arrays
    bundle = replace(
        bundle, arrays={"shared": shared_pairs(replay.ledger, links["starts"], links["neighbours"])}
    )
    metrics["learning_curve"] = replay.autoencoder.learning_curve()
    return Trained(bundle, metrics, summarize(metrics))


def _train_head(replay: Replay, width: int, run: Run) -> tuple[Bundle, dict[str, Any]]:
    head = HeadTrainer(width, run)
    for _ in range(FOLDS - 1):
        head.add(replay.examples(replay.advance()))
    # Nothing in this recommender has seen the newest fold, so it gives the figures.
    stage = replay.advance()
    recommender = DefaultRecommender(stage.with_head(head.learn(EPOCHS)), stage.shelf)
    later = replay.ledger.take(np.arange(stage.cut, len(replay.ledger)))
    metrics = evaluate(recommender, replay.ledger.first(stage.cut), later, len(stage.shelf.items), run)
    head.add(replay.examples(stage))
    return head.learn(EPOCHS), metrics
