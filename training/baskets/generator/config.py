"""The `[generator]` table of a --config file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class GeneratorConfig:
    embedding: int = 128
    width: int = 192
    blocks: int = 1
    place_width: int = 64
    best_sellers: int = 512
    """So many items have an output of their own; the rest are reached through groups."""
    dropout: float = 0.3
    batch_size: int = 1024
    learning_rate: float = 0.004
    weight_decay: float = 0.1
    max_steps: int = 1500
    """Training ends earlier once held-out likelihood stops rising."""

    def __post_init__(self) -> None:
        for name in (
            "embedding",
            "width",
            "place_width",
            "best_sellers",
            "batch_size",
            "learning_rate",
            "max_steps",
        ):
            if getattr(self, name) <= 0:
                raise ValueError(f"{name} must be above zero")
        if self.blocks < 0 or self.weight_decay < 0 or not 0 <= self.dropout < 1:
            raise ValueError("blocks and weight_decay cannot be negative, and dropout lies from 0 to below 1")
