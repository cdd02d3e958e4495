"""Settings of the default recommender."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RecommenderConfig:
    neighbours: int = 160
    """Links kept per item."""
    ridge: float = 30.0
    """The penalty of the EASE solve, in baskets."""
    candidates: int = 100
    """A request scores this many items, and two more for each that it asks for."""
    width: int = 128
    """Of the auto-encoder."""
    epochs: float = 16.0
    """The auto-encoder's passes over the baskets."""
    batch_size: int = 512
    compiled: bool = False
    """Compile its softmax, which needs a C compiler and pays only in long runs."""
    most_steps: int = 1_200
    """Its passes end early at this many batches."""
    head_width: int = 64
    head_carts: int = 32_000
    """The most carts that the head learns from."""

    def __post_init__(self) -> None:
        ranges = {
            "neighbours": (1, 2_000),
            "ridge": (1, 1e6),
            "candidates": (1, 5_000),
            "width": (2, 2_048),
            "epochs": (0.01, 1_000),
            "batch_size": (1, 100_000),
            "most_steps": (1, 1_000_000),
            "head_width": (2, 1_024),
            "head_carts": (100, 1_000_000),
        }
        for name, (least, most) in ranges.items():
            if not least <= getattr(self, name) <= most:
                raise ValueError(f"{name} must be from {least:,} to {most:,}, not {getattr(self, name)}")
