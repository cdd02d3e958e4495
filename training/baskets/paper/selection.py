"""Cross-validation of the hidden size and the threshold η, by the paper's misclassification rate."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from app.baskets.paper.sampling import ItemSets
from app.core.arrays import Floats
from training.baskets.config import PaperBasketsConfig
from training.baskets.paper.confusion import THRESHOLDS, ConfusionCounts, count_outcomes
from training.baskets.paper.fitting import fit
from training.run import Run


@dataclass(frozen=True)
class Trial:
    hidden: int
    folds: list[ConfusionCounts]

    @property
    def threshold(self) -> float:
        """The η with the fewest errors."""
        return float(THRESHOLDS[self._errors().argmin()])

    @property
    def error(self) -> float:
        return float(self._errors().min())

    def figures(self) -> dict[str, Any]:
        by_fold = [fold.confusion(self.threshold)["error"] for fold in self.folds]
        return {"hidden": self.hidden, "threshold": self.threshold, "error": self.error, "by_fold": by_fold}

    def _errors(self) -> Floats:
        return sum(self.folds[1:], self.folds[0]).errors()


def cross_validate(baskets: ItemSets, item_count: int, config: PaperBasketsConfig, run: Run) -> list[Trial]:
    """A trial for each hidden size, smallest first. All see the same folds and the same corruptions."""
    folds = min(config.folds, len(baskets))
    fold_of = run.rng("paper folds").permutation(len(baskets)) % folds

    def attempt(hidden: int, fold: int) -> ConfusionCounts:
        inside = np.flatnonzero(fold_of != fold)
        outside = np.flatnonzero(fold_of == fold)
        stage = f"Trying {hidden} hidden units, fold {fold + 1} of {folds}"
        network = fit(baskets.take(inside), item_count, hidden, config, run, stage)
        return count_outcomes(network, baskets.take(outside), run.rng(f"paper fold {fold}"))

    sizes = sorted(set(config.hidden_sizes))
    return [Trial(hidden, [attempt(hidden, fold) for fold in range(folds)]) for hidden in sizes]


def best(trials: list[Trial]) -> Trial:
    """The smaller network wins a tie."""
    return min(trials, key=lambda trial: (trial.error, trial.hidden))
