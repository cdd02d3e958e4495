"""The `[generator]` table of a --config file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class GeneratorConfig:
    embedding: int = 128
    width: int = 192
    blocks: int = 2
    place_width: int = 32
    best_sellers: int = 512
    """So many items have an output of their own; the rest are reached through groups."""
    batch_size: int = 2048
    learning_rate: float = 0.002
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
        if self.blocks < 0 or self.weight_decay < 0:
            raise ValueError("blocks and weight_decay cannot be negative")
