"""What each family of signals is worth: the head is refitted without it, over the same shortlists."""

from collections.abc import Iterator

import numpy as np
import torch

from app.baskets.recommender import signals as s
from app.baskets.recommender.scorer import DefaultRecommender
from benchmarks.recommend.split import Split
from training.baskets.recommender.config import RecommenderConfig
from training.baskets.recommender.head import HeadTrainer
from training.baskets.recommender.stages import FOLDS, replay
from training.baskets.recommender.trainer import EPOCHS
from training.run import Run


def _pooled(*links: str) -> tuple[str, ...]:
    return tuple(name for name in s.SIGNALS if name.partition("_")[2] in links and name not in s.TRAITS)


ITEM_FAMILIES = {
    "the auto-encoder": ("dae", "taste_dae"),
    "EASE": _pooled("ease"),
    "pair rules": (*_pooled("confidence", "share", "recent", "latest", "lift", "reverse"), "cohesion"),
    "likeness": _pooled("likeness"),
    "trends and prices": ("forecast", "rate_30", "rate_7", "rate_2", "small_rate", "price", "markdown"),
}
SHOPPER_FAMILIES = {
    "own purchases": s.HABITS,
    "due dates": ("due", "own_days", "gap"),
    "taste": (*s.TASTE, "taste_dae"),
}


def variants(split: Split) -> Iterator[tuple[str, DefaultRecommender]]:
    """The whole recommender as `train_recommender` fits it, and then each with something left out."""
    config, run = RecommenderConfig(), Run()
    stages = list(replay(split.past, {}, config, run))
    families = {"": (), **ITEM_FAMILIES, **(SHOPPER_FAMILIES if split.ledger.shopper.max() >= 0 else {})}
    for family, names in families.items():
        kept = torch.from_numpy(~np.isin(s.SIGNALS, names))
        trainer = HeadTrainer(config.head_width, run)
        # The head switches off a signal that is zero in all its examples.
        folds = [
            [one._replace(signals=one.signals * kept[: one.signals.shape[1]]) for one in stage.examples]
            for stage in stages
        ]
        for seen in (FOLDS - 1, FOLDS):
            head = trainer.learn([one for fold in folds[:seen] for one in fold], EPOCHS)
        yield family, DefaultRecommender(stages[-1].with_head(head), stages[-1].shelf)
