"""How a version did on held-out data, beside its baseline."""

from typing import NamedTuple


class Estimate(NamedTuple):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


class Evaluation(NamedTuple):
    """Higher must be better, so give an error with its sign reversed."""

    measure: str
    own: Estimate
    baseline_name: str
    baseline: Estimate
    miscalibration: str | None = None
    """A sentence that says so, if its probabilities are far off."""

    @property
    def lead(self) -> float:
        return self.own.value - self.baseline.value

    @property
    def beats_baseline(self) -> bool:
        return self.own.low > self.baseline.value


def warning_of(evaluation: Evaluation | None) -> str | None:
    """Why a version's answers should not be relied on, if there is a reason."""
    if not evaluation:
        return "Its accuracy could not be measured, so it may be no better than its baseline."
    if evaluation.beats_baseline:
        return evaluation.miscalibration
    measure, (value, low, high), baseline_name, baseline, miscalibration = evaluation
    return (
        f"On held-out data it is no better than {baseline_name}, within the margin of error: {measure} "
        f"{value:.3f} ({low:.3f} to {high:.3f}) against {baseline.value:.3f}. {miscalibration or ''}"
    ).rstrip()
