"""What each family of signals is worth: the head is refitted without it, over the same shortlists.

The prior mixes most families and would smuggle them back in, so each variant has popularity in its place.
"""

from collections.abc import Callable, Iterator

import numpy as np
import torch

from app.artifacts.bundle import Bundle
from app.baskets.recommender import signals as s
from app.baskets.recommender.scorer import DefaultRecommender
from app.baskets.shelf import Shelf
from benchmarks.recommend.split import Split
from training.baskets.recommender.config import RecommenderConfig
from training.baskets.recommender.head import HeadTrainer
from training.baskets.recommender.stages import FOLDS, Replay
from training.baskets.recommender.trainer import EPOCHS
from training.run import Run


def _pooled(*links: str) -> tuple[str, ...]:
    return tuple(name for name in s.SIGNALS if name.partition("_")[2] in links and name not in s.TRAITS)


ITEM_FAMILIES: dict[str, tuple[str, ...]] = {
    "the prior": (),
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


def _plain_prior(signals: torch.Tensor) -> torch.Tensor:
    signals[..., s.PRIOR] = signals[..., s.AT_TRAITS + s.RATE] / 2 + 1e-7
    return signals


class _Ablated(DefaultRecommender):
    def __init__(self, bundle: Bundle, shelf: Shelf) -> None:
        super().__init__(bundle, shelf)
        self._head.register_forward_pre_hook(lambda _, inputs: _plain_prior(inputs[0]))


def variants(split: Split) -> Iterator[tuple[str, DefaultRecommender]]:
    """The whole recommender as `train_recommender` fits it, and then each with something left out."""
    config, run = RecommenderConfig(), Run()
    replay = Replay(split.past, {}, config, run)
    folds = [list(replay.examples(replay.advance())) for _ in range(FOLDS)]
    last = replay.advance()

    def fit(change: Callable[[torch.Tensor], torch.Tensor]) -> Bundle:
        trainer = HeadTrainer(config.head_width, run)
        for seen, fold in enumerate(folds, 1):
            trainer.add(part._replace(signals=change(part.signals)) for part in fold)
            if seen >= FOLDS - 1:
                head = trainer.learn(EPOCHS)
        return last.with_head(head)

    def without(names: tuple[str, ...]) -> Bundle:
        # The head switches off a signal that is zero in all its examples.
        kept = torch.from_numpy(~np.isin(s.SIGNALS, names))
        return fit(lambda signals: _plain_prior(signals * kept[: signals.shape[-1]]))

    yield "", DefaultRecommender(fit(lambda signals: signals), last.shelf)
    for family, names in (
        ITEM_FAMILIES | (SHOPPER_FAMILIES if split.ledger.shopper.max() >= 0 else {})
    ).items():
        yield family, _Ablated(without(names), last.shelf)
