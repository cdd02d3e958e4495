"""The tables of a --config file that the `baskets` model reads."""

from dataclasses import dataclass

from app.core import limits
from training.settings import setting


@dataclass(frozen=True)
class RecommenderConfig:
    neighbours: int = setting(160, ge=1, le=2_000)  # kept per item
    ridge: float = setting(30.0, ge=1, le=1e6)  # the penalty of the EASE solve, in baskets
    candidates: int = setting(100, ge=1, le=5_000)  # scored per request, and two more for each item asked for
    width: int = setting(128, ge=2, le=2_048)  # of the auto-encoder
    epochs: float = setting(16.0, ge=0.01, le=1_000)  # its passes over the baskets
    batch_size: int = setting(512, ge=1, le=100_000)
    compiled: bool = False  # its softmax, which needs a C compiler and pays only in long runs
    most_steps: int = setting(1_200, ge=1, le=1_000_000)  # its passes end early at this many batches
    head_width: int = setting(64, ge=2, le=1_024)  # of the ranker
    head_carts: int = setting(32_000, ge=100, le=1_000_000)  # the most carts that the ranker learns from


@dataclass(frozen=True)
class GeneratorConfig:
    embedding: int = setting(128, gt=0)
    width: int = setting(192, gt=0)
    blocks: int = setting(2, ge=0)
    place_width: int = setting(32, gt=0)
    best_sellers: int = setting(512, gt=0)  # each has its own output; the rest are reached through groups
    batch_size: int = setting(2048, gt=0)
    learning_rate: float = setting(0.002, gt=0)
    weight_decay: float = setting(0.1, ge=0)
    max_steps: int = setting(1500, gt=0)  # training ends earlier once held-out likelihood stops rising


def gpu_settings(orders: int) -> dict[str, dict[str, int]]:
    """The defaults stop early, for two cores. A GPU takes every epoch, and on a large shop more width."""
    batch_size = min(max(orders // 200 // 512 * 512, 512), 8_192)  # leaves some 3,000 steps or more
    width = 256 if orders >= 100_000 else 128
    return {
        "recommender": {"width": width, "batch_size": batch_size, "most_steps": 20_000},
        "generator": {"max_steps": 6_000},
    }


@dataclass(frozen=True)
class PaperBasketsConfig:
    hidden_sizes: tuple[int, ...] = (50, 100, 200)  # cross-validation chooses one
    folds: int = setting(3, ge=2, le=20)
    steps: int = setting(3_000, ge=1, le=10_000_000)  # of each fit
    batch_size: int = setting(64, ge=1, le=8_192)
    learning_rate: float = setting(1e-3, gt=0, le=1)
    clip: float = setting(1.0, gt=0)  # the gradient's greatest norm at the first step
    clip_decay: float = setting(0.0, ge=0, le=1)  # at step t that norm is clip / (1 + clip_decay * t)
    walkback: int = setting(0, ge=0, le=20)  # chain steps from each basket, each giving one more example
    chain_steps: int = setting(10, ge=1, le=limits.CHAIN_STEPS)  # of Algorithm 1; longer chains drift

    def __post_init__(self) -> None:
        if not self.hidden_sizes or not all(1 <= size <= 4_096 for size in self.hidden_sizes):
            raise ValueError("hidden_sizes must list at least one size, each from 1 to 4096")

    def clip_at(self, step: int) -> float:
        return self.clip / (1 + self.clip_decay * step)
