"""Settings of the two propensity recipes."""

from dataclasses import dataclass
from typing import Literal

from training.settings import setting

Mask = Literal["alternating", "dropout", "none", "always", "random"]
"""The paper's method, then its controls: a random mask, none, the cluster mask alone, random clusters."""
Architecture = Literal["3x3", "3x3x3", "4x4", "4x4x4"]
Clustering = Literal["k-means", "complete-linkage"]


@dataclass(frozen=True)
class PropensityConfig:
    members: int = setting(8, ge=2, le=64)
    """Networks in the ensemble. Each leaves out one fold of the rows, which tells when to stop."""
    width: int = setting(64, ge=16, le=1_024)
    depth: int = setting(2, ge=1, le=6)
    pieces: int = setting(12, ge=2, le=256)
    """A number's range is cut at this many quantiles, or fewer on small data."""
    clusters: int | None = setting(None, ge=1, le=16)
    """None chooses the count on validation rows."""
    shared_units: float = setting(0.75, ge=0, le=0.9)
    """The share of the first layer that belongs to no cluster."""
    table_learning_rate: float = setting(6e-3, ge=1e-6, le=0.05)
    history_learning_rate: float = setting(3e-3, ge=1e-6, le=0.05)
    table_sparsity: float = setting(3.0, ge=0, le=1_000)
    """How hard each column's weights are pulled to zero together, against the loss summed over all rows."""
    history_decay: float = setting(3.0, ge=0, le=10)
    """Weight decay for a shop of up to 3,000 shoppers. Beyond that it falls in proportion."""
    batch_size: int = setting(256, ge=8, le=65_536)
    """Up to twice this on large data."""
    table_steps: int = setting(3_000, ge=1, le=10**7)
    """Training stops here, if the left-out folds have not stopped it before."""
    history_steps: int = setting(500, ge=1, le=10**7)
    max_rows: int = setting(200_000, ge=1_000, le=10**8)
    """More examples than this are sampled down."""


@dataclass(frozen=True)
class PaperPropensityConfig:
    architecture: Architecture = "4x4"
    """Units per hidden layer. There are as many clusters as units in a layer."""
    clustering: Clustering | None = None
    """None follows the paper: complete linkage for three clusters, k-means for four."""
    layer: int = setting(1, ge=1)
    """The hidden layer that is masked, counted from the input."""
    mask: Mask = "alternating"
    keep: float | None = setting(None, ge=0.05, le=1)
    """The share of units that the random mask keeps. None keeps as many as the cluster mask does."""
    epochs: int = setting(200, ge=1, le=100_000)
    batches: int = setting(32, ge=1, le=100_000)
    """Mini-batches in an epoch."""
    learning_rate: float = setting(3e-3, ge=1e-6, le=0.1)
    max_rows: int = setting(100_000, ge=1_000, le=10**8)

    def __post_init__(self) -> None:
        if self.layer > len(self.hidden):
            raise ValueError(f"layer must be at most {len(self.hidden)}, the number of hidden layers")

    @property
    def hidden(self) -> list[int]:
        return [int(units) for units in self.architecture.split("x")]


Config = PropensityConfig | PaperPropensityConfig
