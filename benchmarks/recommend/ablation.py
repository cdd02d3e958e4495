"""What each family of features is worth: the ranker is refitted without it, over the same candidates.

The prior mixes most families and would smuggle them back in, so each variant has popularity in its place.
"""

from collections.abc import Callable, Iterator

import numpy as np
import torch

from app.artifacts.bundle import Bundle
from app.baskets.item_index import ItemIndex
from app.baskets.recommender import features as f
from app.baskets.recommender.scorer import DefaultRecommender
from benchmarks.recommend.split import Split
from training.baskets.config import RecommenderConfig
from training.baskets.recommender.folds import FOLDS, Backtest
from training.baskets.recommender.ranker import RankerTrainer
from training.baskets.recommender.trainer import EPOCHS
from training.run import Run


def _pooled(*pair_features: str) -> tuple[str, ...]:
    return tuple(
        name for name in f.FEATURES if name.partition("_")[2] in pair_features and name not in f.ITEM_FEATURES
    )


ITEM_FAMILIES: dict[str, tuple[str, ...]] = {
    "the prior": (),
    "the auto-encoder": ("dae", "taste_dae"),
    "EASE": _pooled("ease"),
    "pair rules": (*_pooled("confidence", "share", "recent", "latest", "lift", "reverse"), "cohesion"),
    "content similarity": _pooled("similarity"),
    "trends and prices": ("forecast", "rate_30", "rate_7", "rate_2", "small_rate", "price", "markdown"),
}
SHOPPER_FAMILIES = {
    "own purchases": f.HISTORY_FEATURES,
    "due dates": ("due", "own_days", "gap"),
    "taste": (*f.TASTE, "taste_dae"),
}


def _plain_prior(features: torch.Tensor) -> torch.Tensor:
    features[..., f.PRIOR] = features[..., f.AT_ITEM + f.RATE] / 2 + 1e-7
    return features


class _Ablated(DefaultRecommender):
    def __init__(self, bundle: Bundle, item_index: ItemIndex) -> None:
        super().__init__(bundle, item_index)
        self._ranker.register_forward_pre_hook(lambda _, inputs: _plain_prior(inputs[0]))


def variants(split: Split) -> Iterator[tuple[str, DefaultRecommender]]:
    """The whole recommender as `train_recommender` fits it, and then each with something left out."""
    config, run = RecommenderConfig(), Run()
    backtest = Backtest(split.past, {}, config, run)
    folds = [list(backtest.examples(backtest.advance())) for _ in range(FOLDS)]
    last = backtest.advance()

    def fit(change: Callable[[torch.Tensor], torch.Tensor]) -> Bundle:
        trainer = RankerTrainer(config.head_width, run)
        for seen, fold in enumerate(folds, 1):
            trainer.add(part._replace(features=change(part.features)) for part in fold)
            if seen >= FOLDS - 1:
                ranker = trainer.learn(EPOCHS)
        return last.with_ranker(ranker)

    def without(names: tuple[str, ...]) -> Bundle:
        # The ranker switches off a feature that is zero in all its examples.
        kept = torch.from_numpy(~np.isin(f.FEATURES, names))
        return fit(lambda features: _plain_prior(features * kept[: features.shape[-1]]))

    yield "", DefaultRecommender(fit(lambda features: features), last.item_index)
    for family, names in (
        ITEM_FAMILIES | (SHOPPER_FAMILIES if split.baskets.shopper.max() >= 0 else {})
    ).items():
        yield family, _Ablated(without(names), last.item_index)
