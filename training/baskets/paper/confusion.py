"""The paper's evaluation: each item of each corrupted basket is called present if its output exceeds η."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from app.baskets.paper.network import AutoEncoder
from app.baskets.paper.sampling import ItemSets, corrupt
from app.core.arrays import Floats, Ints

_SMALL = [digit / 10**power for power in (6, 5, 4, 3) for digit in (1, 2, 3, 5, 7)]
THRESHOLDS = np.array([0, *_SMALL, *(np.arange(1, 101) / 100)])
"""The values of η that are tried. In a large catalogue most removed items get less than 0.01."""
_SAMPLE_SIZE = 6_000
"""Corrupted baskets in one count, as in the paper's Table 1."""
_BATCH_SIZE = 250


@dataclass(frozen=True)
class Cells:
    """Basket-and-item cells of one sort."""

    total: int
    positives: Ints  # how many of them were called present, at each of THRESHOLDS

    @classmethod
    def of(cls, outputs: Floats) -> "Cells":
        at_most = np.searchsorted(np.sort(outputs), THRESHOLDS.astype(outputs.dtype), "right")
        return cls(len(outputs), len(outputs) - at_most)

    def __add__(self, other: "Cells") -> "Cells":
        return Cells(self.total + other.total, self.positives + other.positives)

    def rate(self, at: int) -> float | None:
        return float(self.positives[at] / self.total) if self.total else None


@dataclass(frozen=True)
class ConfusionCounts:
    visible: Cells  # bought, and shown to the network
    removed: Cells  # bought, and dropped by the corruption
    absent: Cells  # not bought

    def __add__(self, other: "ConfusionCounts") -> "ConfusionCounts":
        return ConfusionCounts(
            self.visible + other.visible, self.removed + other.removed, self.absent + other.absent
        )

    @property
    def present(self) -> Cells:
        return self.visible + self.removed

    def errors(self) -> Floats:
        """The misclassification rate over all cells, at each of THRESHOLDS."""
        present, absent = self.present, self.absent
        return (present.total - present.positives + absent.positives) / (present.total + absent.total)

    def confusion(self, threshold: float) -> dict[str, Any]:
        at = THRESHOLDS.tolist().index(threshold)
        found = int(self.present.positives[at])
        false = int(self.absent.positives[at])
        return {
            "true_positives": found,
            "false_negatives": self.present.total - found,
            "false_positives": false,
            "true_negatives": self.absent.total - false,
            "error": float(self.errors()[at]),
            **self._rates(at),
        }

    def roc(self) -> list[dict[str, float | None]]:
        return [self._rates(at) for at in range(len(THRESHOLDS))]

    def identity_baseline(self) -> dict[str, float]:
        """The figures of a model that only repeats its input, and so makes no false call."""
        cells = self.present.total + self.absent.total
        return {"tpr": self.visible.total / self.present.total, "error": self.removed.total / cells}

    def _rates(self, at: int) -> dict[str, float | None]:
        return {
            "threshold": float(THRESHOLDS[at]),
            "tpr": self.present.rate(at),
            "removed_tpr": self.removed.rate(at),
            "fpr": self.absent.rate(at),
        }


def count_outcomes(network: AutoEncoder, held_out: ItemSets, rng: np.random.Generator) -> ConfusionCounts:
    """Where there are fewer than _SAMPLE_SIZE, each is used about equally often, corrupted afresh."""
    rows = np.resize(rng.permutation(len(held_out)), _SAMPLE_SIZE).reshape(-1, _BATCH_SIZE)
    first, *rest = (_count_batch(network, held_out.take(batch), rng) for batch in rows)
    return sum(rest, first)


def _count_batch(network: AutoEncoder, whole: ItemSets, rng: np.random.Generator) -> ConfusionCounts:
    shown = corrupt(whole, network.support.cpu().numpy(), rng)
    outputs = network.chances(shown)
    bought, visible = np.zeros((2, *outputs.shape), bool)
    bought[whole.rows_of_items, whole.items] = visible[shown.rows_of_items, shown.items] = True
    return ConfusionCounts(*(Cells.of(outputs[cells]) for cells in (visible, bought & ~visible, ~bought)))
