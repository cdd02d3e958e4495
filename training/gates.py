"""What a new version must show before it replaces the active one unattended."""

from typing import Any

from app.serving.evaluation import Evaluation, warning_of
from training.kinds.spec import ModelSpec

Manifest = dict[str, Any]

_MIN_DATA = 0.5
_MIN_LEAD = 0.5
_LABEL = ("label", "positive")


def objection(spec: ModelSpec[Any], new: Manifest, active: Manifest | None) -> str | None:
    """Mostly only a gap beyond the 95% intervals counts, so chance alone seldom objects."""
    evaluation = spec.evaluation(new["metrics"])
    if evaluation and evaluation.own.high < evaluation.baseline.low:
        return (
            f"On held-out data it is worse than {evaluation.baseline_name}: {evaluation.measure} "
            f"{evaluation.own.value:.3f} against {evaluation.baseline.value:.3f}."
        )
    if not active:
        return None
    if shrunk := _shrinkage(spec, new, active):
        return shrunk
    if not (before := spec.evaluation(active["metrics"])):
        return None
    if not evaluation:
        return "Its accuracy could not be measured, and the active version's was. Check the newest orders."
    if _lost_lead_or_calibration(evaluation, before):
        return f"{warning_of(evaluation)} The active version did better."
    if _is_worse(spec, evaluation, before, new, active):
        return (
            f"Its {evaluation.measure} of {evaluation.own.value:.3f} is worse than the active version's "
            f"{before.own.value:.3f}. Check its options, and the data that came since."
        )
    return None


def _lost_lead_or_calibration(evaluation: Evaluation, before: Evaluation) -> bool:
    lost_lead = (
        before.beats_baseline and not evaluation.beats_baseline and evaluation.lead < _MIN_LEAD * before.lead
    )
    return lost_lead or bool(evaluation.miscalibration and not before.miscalibration)


def _is_worse(
    spec: ModelSpec[Any], evaluation: Evaluation, before: Evaluation, new: Manifest, active: Manifest
) -> bool:
    """The more alike the two tests were, the less of a gap is put down to them."""
    clearly_lower = evaluation.own.high < before.own.low
    if clearly_lower and evaluation.lead < _MIN_LEAD * before.lead:
        return True
    if (active["recipe"], new["recipe"]) == ("default", "paper"):
        return evaluation.own.value < before.own.value
    if any(new["config"].get(name) != active["config"].get(name) for name in (*spec.plan_options, *_LABEL)):
        return False
    if new["data"]["fingerprint"] == active["data"]["fingerprint"] and new["seed"] == active["seed"]:
        return evaluation.own.value < before.own.low
    # With the same settings a lower figure comes from the orders, on which the old version would slip too.
    return clearly_lower and (new["config"] != active["config"] or not spec.from_orders)


def _shrinkage(spec: ModelSpec[Any], new: Manifest, active: Manifest) -> str | None:
    """A model of half a shop can score well on its own half."""
    chosen = ("since", "until")
    if any(new["data"].get(end) not in (None, active["data"].get(end)) for end in chosen):
        return None  # whoever narrowed the data meant to
    for name in spec.size_counts:
        now = new["data"][name]
        before = active["data"][name]
        if now < _MIN_DATA * before:
            return (
                f"It saw {now:,} {name} and the active version {before:,}. Check that the import was whole."
            )
    return None
