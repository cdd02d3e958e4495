"""Settings of the two propensity recipes."""

from dataclasses import dataclass
from typing import Literal, get_args

Mask = Literal["alternating", "dropout", "none", "always", "random"]
"""The paper's method, then its controls: a random mask, none, the cluster mask alone, random clusters."""
Architecture = Literal["3x3", "3x3x3", "4x4", "4x4x4"]
Clustering = Literal["k-means", "complete-linkage"]


@dataclass(frozen=True)
class PropensityConfig:
    members: int = 8
    """Networks in the ensemble. Each leaves out one fold of the rows, which tells when to stop."""
    width: int = 64
    depth: int = 2
    pieces: int = 12
    """A number's range is cut at this many quantiles, or fewer on small data."""
    clusters: int | None = None
    """None chooses the count on validation rows."""
    shared_units: float = 0.75
    """The share of the first layer that belongs to no cluster."""
    table_learning_rate: float = 6e-3
    history_learning_rate: float = 3e-3
    table_sparsity: float = 3.0
    """How hard each column's weights are pulled to zero together, against the loss summed over all rows."""
    history_decay: float = 3.0
    """Weight decay for a shop of up to 3,000 shoppers. Beyond that it falls in proportion."""
    batch_size: int = 256
    """Up to twice this on large data."""
    table_steps: int = 3_000
    """Training stops here, if the left-out folds have not stopped it before."""
    history_steps: int = 500
    max_rows: int = 200_000
    """More examples than this are sampled down."""

    def __post_init__(self) -> None:
        _within(self, members=(2, 64), width=(16, 1_024), depth=(1, 6), pieces=(2, 256), clusters=(1, 16))
        _within(self, shared_units=(0, 0.9), batch_size=(8, 65_536), max_rows=(1_000, 10**8))
        _within(self, table_learning_rate=(1e-6, 0.05), table_sparsity=(0, 1_000), table_steps=(1, 10**7))
        _within(self, history_learning_rate=(1e-6, 0.05), history_decay=(0, 10), history_steps=(1, 10**7))


@dataclass(frozen=True)
class PaperPropensityConfig:
    architecture: Architecture = "4x4"
    """Units per hidden layer. There are as many clusters as units in a layer."""
    clustering: Clustering | None = None
    """None follows the paper: complete linkage for three clusters, k-means for four."""
    layer: int = 1
    """The hidden layer that is masked, counted from the input."""
    mask: Mask = "alternating"
    keep: float | None = None
    """The share of units that the random mask keeps. None keeps as many as the cluster mask does."""
    epochs: int = 200
    batches: int = 32
    """Mini-batches in an epoch."""
    learning_rate: float = 3e-3
    max_rows: int = 100_000

    def __post_init__(self) -> None:
        choices = {"architecture": Architecture, "clustering": Clustering, "mask": Mask}
        for name, allowed in choices.items():
            if getattr(self, name) not in (*get_args(allowed), None):
                raise ValueError(f"{name} must be one of {', '.join(get_args(allowed))}")
        _within(self, layer=(1, len(self.hidden)), keep=(0.05, 1), epochs=(1, 100_000), batches=(1, 100_000))
        _within(self, learning_rate=(1e-6, 0.1), max_rows=(1_000, 10**8))

    @property
    def hidden(self) -> list[int]:
        return [int(units) for units in self.architecture.split("x")]


Config = PropensityConfig | PaperPropensityConfig


def _within(config: object, **ranges: tuple[float, float]) -> None:
    for name, (low, high) in ranges.items():
        value = getattr(config, name)
        if value is not None and not low <= value <= high:
            raise ValueError(f"{name} must be between {low} and {high}, not {value}")
