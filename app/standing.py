"""How a version did on held-out data beside its baseline, read from its manifest."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from app.plan import BASKETS

_MOST_MISCALIBRATION = 2.5
_FEWEST_EVENTS = 20


class Figure(NamedTuple):
    """With its 95% interval."""

    value: float
    low: float
    high: float


class Standing(NamedTuple):
    measure: str
    own: Figure
    rival: str
    baseline: Figure
    miscalibration: str | None = None
    """Says so if its probabilities are far off."""

    @property
    def skill(self) -> float:
        return self.own.value - self.baseline.value

    @property
    def beats_baseline(self) -> bool:
        return self.own.low > self.baseline.value


def standing_of(manifest: Mapping[str, Any]) -> Standing | None:
    """None where the held-out data could not measure it."""
    metrics = manifest["metrics"]
    if manifest["kind"] == BASKETS:
        own, popular = (metrics[name] and metrics[name]["ndcg"] for name in ("anonymous", "popularity"))
        return Standing("NDCG", Figure(**own), "popularity", Figure(**popular)) if own else None
    if not (network := metrics["network"]):
        return None
    auc, guessing = Figure(network["auc"], *network["auc_interval"]), Figure(0.5, 0.5, 0.5)
    observed = metrics["held_out"]["positives"]
    return Standing(
        "AUC", auc, "guessing", guessing, _miscalibration(network["predicted_over_observed"], observed)
    )


def warning_of(manifest: Mapping[str, Any]) -> str | None:
    """Why its answers should not be relied on, if there is a reason."""
    if not (standing := standing_of(manifest)):
        return "Its accuracy could not be measured, so it may be no better than its baseline."
    if standing.beats_baseline:
        return standing.miscalibration
    value, low, high = standing.own
    return (
        f"On held-out data it is no better than {standing.rival}, within the margin of error: "
        f"{standing.measure} {value:.3f} ({low:.3f} to {high:.3f}) against {standing.baseline.value:.3f}. "
        f"{standing.miscalibration or ''}"
    ).rstrip()


def _miscalibration(ratio: float, observed: int) -> str | None:
    if (
        max(observed, ratio * observed) < _FEWEST_EVENTS
        or 1 / _MOST_MISCALIBRATION <= ratio <= _MOST_MISCALIBRATION
    ):
        return None
    return f"On held-out data its probabilities came to {ratio:.2f} times the observed rate."
