"""Settings of the paper recipe for baskets."""

import math
from dataclasses import dataclass

from app.baskets.paper.chain import MOST_STEPS


@dataclass(frozen=True)
class PaperBasketsConfig:
    hidden_sizes: tuple[int, ...] = (50, 100, 200)  # cross-validation chooses one
    folds: int = 3
    steps: int = 3_000  # of each fit
    batch_size: int = 64
    learning_rate: float = 1e-3
    clip: float = 1.0  # the gradient's greatest norm at the first step
    clip_decay: float = 0.0  # at step t that norm is clip / (1 + clip_decay * t)
    walkback: int = 0  # chain steps taken from each basket, each giving one more example
    chain_steps: int = 10  # of Algorithm 1, where a request names none; longer chains drift

    def __post_init__(self) -> None:
        if not self.hidden_sizes or not all(1 <= size <= 4_096 for size in self.hidden_sizes):
            raise ValueError("hidden_sizes must list at least one size, each from 1 to 4096.")
        ranges = {
            "folds": (2, 20),
            "steps": (1, 10_000_000),
            "batch_size": (1, 8_192),
            "clip_decay": (0, 1),
            "walkback": (0, 20),
            "chain_steps": (1, MOST_STEPS),
        }
        for name, (least, most) in ranges.items():
            if not least <= getattr(self, name) <= most:
                raise ValueError(f"{name} must be from {least} to {most}.")
        if not 0 < self.learning_rate <= 1:
            raise ValueError("learning_rate must be above 0 and at most 1.")
        if not 0 < self.clip < math.inf:
            raise ValueError("clip must be a finite number above 0.")

    def clip_at(self, step: int) -> float:
        return self.clip / (1 + self.clip_decay * step)
