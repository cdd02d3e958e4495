"""What a new version must show before it replaces the active one unattended."""

from typing import Any, NamedTuple

from app.plan import BASKETS, TABLE

_LEAST_DATA = 0.5
_LEAST_SKILL = 0.5


class Figure(NamedTuple):
    value: float
    low: float
    high: float


class Standing(NamedTuple):
    measure: str
    own: Figure
    rival: str
    baseline: Figure

    @property
    def skill(self) -> float:
        return self.own.value - self.baseline.value


def objection(new: dict[str, Any], active: dict[str, Any] | None) -> str | None:
    """Takes manifests. Only a gap beyond the 95% intervals counts, so chance alone seldom objects."""
    standing = _standing(new)
    if standing and standing.own.high < standing.baseline.low:
        return (
            f"On held-out data it is worse than {standing.rival}: {standing.measure} "
            f"{standing.own.value:.3f} against {standing.baseline.value:.3f}."
        )
    if not active:
        return None
    if shrunk := _shrinkage(new, active):
        return shrunk
    before = _standing(active) if active["recipe"] == new["recipe"] else None
    if (
        standing
        and before
        and standing.own.high < before.own.low
        and standing.skill < _LEAST_SKILL * before.skill
    ):
        return (
            f"Its {standing.measure} of {standing.own.value:.3f} is a collapse from the active version's "
            f"{before.own.value:.3f}. Check the orders that came since."
        )
    return None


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


def _standing(manifest: dict[str, Any]) -> Standing | None:
    """None where the held-out data could not measure it."""
    metrics = manifest["metrics"]
    if manifest["kind"] != BASKETS:
        if not (network := metrics["network"]):
            return None
        return Standing(
            "AUC", Figure(network["auc"], *network["auc_interval"]), "guessing", Figure(0.5, 0.5, 0.5)
        )
    own, popular = (metrics[name]["ndcg"] for name in ("anonymous", "popularity"))
    return Standing("NDCG", Figure(**own), "popularity", Figure(**popular)) if own else None
