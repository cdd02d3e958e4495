"""Trains the default recommender.

The head learns from purchases that came after the evidence was fitted, so it sees each signal as stale
and as noisy as it is in service.
"""

from typing import Any

import numpy as np

from app.baskets.recommender.scorer import DefaultRecommender
from app.catalogue import Catalogue
from app.ledger import Sales
from training.baskets.evaluation import evaluate, summarize
from training.baskets.recommender.config import RecommenderConfig
from training.baskets.recommender.examples import Example
from training.baskets.recommender.head import HeadTrainer
from training.baskets.recommender.stages import FOLDS, replay
from training.run import Run, Trained

EPOCHS = 2
"""Of the head: once before the evaluation, and again with the newest fold."""


def train_recommender(sales: Sales, catalogue: Catalogue, config: RecommenderConfig, run: Run) -> Trained:
    head = HeadTrainer(config.head_width, run)
    examples: list[Example] = []
    metrics: dict[str, Any] = {}
    for number, stage in enumerate(replay(sales, catalogue, config, run), 1):
        if number == FOLDS:
            # Nothing in this recommender has seen the newest fold, so it gives the figures.
            recommender = DefaultRecommender(stage.with_head(head.learn(examples, EPOCHS)), stage.shelf)
            ledger = sales.ledger.purchases()
            past, later = map(ledger.take, np.split(np.arange(len(ledger)), [stage.cut]))
            metrics = evaluate(recommender, past, later, len(sales.items), run)
            del recommender
        examples += stage.examples
    metrics["learning_curve"] = stage.learning_curve
    return Trained(stage.with_head(head.learn(examples, EPOCHS)), metrics, summarize(metrics))
