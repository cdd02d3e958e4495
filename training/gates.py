"""What a new version must show before it replaces the active one unattended."""

from typing import Any

from app.plan import BASKETS, TABLE
from app.standing import Standing, standing_of, warning_of

_LEAST_DATA = 0.5
_LEAST_SKILL = 0.5
_TASK = ("horizon_days", "label", "positive")


def objection(new: dict[str, Any], active: dict[str, Any] | None) -> str | None:
    """Takes manifests. Mostly only a gap beyond the 95% intervals counts, so chance alone seldom objects."""
    standing = standing_of(new)
    if standing and standing.own.high < standing.baseline.low:
        return (
            f"On held-out data it is worse than {standing.rival}: {standing.measure} "
            f"{standing.own.value:.3f} against {standing.baseline.value:.3f}."
        )
    if not active:
        return None
    if shrunk := _shrinkage(new, active):
        return shrunk
    if not (before := standing_of(active)):
        return None
    if not standing:
        return "Its accuracy could not be measured, and the active version's was. Check the newest orders."
    if _turned_useless(standing, before):
        return f"{warning_of(new)} The active version did better."
    if _is_worse(standing, before, new, active):
        return (
            f"Its {standing.measure} of {standing.own.value:.3f} is worse than the active version's "
            f"{before.own.value:.3f}. Check its options, and the data that came since."
        )
    return None


def _turned_useless(standing: Standing, before: Standing) -> bool:
    lost_lead = (
        before.beats_baseline and not standing.beats_baseline and standing.skill < _LEAST_SKILL * before.skill
    )
    return lost_lead or bool(standing.miscalibration and not before.miscalibration)


def _is_worse(standing: Standing, before: Standing, new: dict[str, Any], active: dict[str, Any]) -> bool:
    """The more alike the two tests were, the less of a gap is put down to them."""
    clearly_lower = standing.own.high < before.own.low
    if clearly_lower and standing.skill < _LEAST_SKILL * before.skill:
        return True
    if (active["recipe"], new["recipe"]) == ("default", "paper"):
        return standing.own.value < before.own.value
    if any(new["config"].get(name) != active["config"].get(name) for name in _TASK):
        return False
    if new["data"]["fingerprint"] == active["data"]["fingerprint"] and new["seed"] == active["seed"]:
        return standing.own.value < before.own.low
    # With the same settings a lower figure comes from the orders, on which the old version would slip too.
    return clearly_lower and (new["config"] != active["config"] or new["kind"] == TABLE)


def _shrinkage(new: dict[str, Any], active: dict[str, Any]) -> str | None:
    """A model of half a shop can score well on its own half."""
    chosen = ("since", "until")
    if new["kind"] == TABLE or any(new["data"][end] not in (None, active["data"][end]) for end in chosen):
        return None  # whoever narrowed the data meant to
    for name in ("purchases", "items" if new["kind"] == BASKETS else "shoppers"):
        now, before = new["data"][name], active["data"][name]
        if now < _LEAST_DATA * before:
            return (
                f"It saw {now:,} {name} and the active version {before:,}. Check that the import was whole."
            )
    return None
