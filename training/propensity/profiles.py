"""Clusters as segments that a person can read."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from app.arrays import Bools, Floats
from app.propensity.columns import Column
from app.propensity.model import Model
from training.propensity.examples import Examples

_TRAITS = 4
_FAINTEST = 0.25  # in standard deviations
_ALIKE = 0.85  # a feature that correlates this much with one already named would add nothing


def profiles(model: Model, examples: Examples) -> list[dict[str, Any]]:
    """Each cluster's size and purchase rate among these examples, and the features that set it apart."""
    clusters = model.assess(examples.rows)[1]
    return [_profile(cluster, clusters == cluster, examples) for cluster in range(len(model.centres))]


def _profile(cluster: int, inside: Bools, examples: Examples) -> dict[str, Any]:
    traits = _traits(inside, examples) if inside.any() else []
    return {
        "cluster": cluster,
        "description": "; ".join(trait.pop("words") for trait in traits) or "nothing sets it apart",
        "size": int(inside.sum()),
        "share": round(float(inside.mean()), 4),
        "purchase_rate": round(float(examples.labels[inside].mean()), 4) if inside.any() else None,
        "features": traits,
    }


def _traits(inside: Bools, examples: Examples) -> list[dict[str, Any]]:
    found = []
    for column, values in zip(examples.columns, examples.rows.T, strict=True):
        signal, trait = (_category if column.kind == "category" else _number)(column, values, inside)
        if trait and signal.std() > 0:
            standard = ((signal - signal.mean()) / signal.std()).astype(np.float32)
            found.append((abs(float(standard[inside].mean())), standard, {"feature": column.name} | trait))
    named: list[Floats] = []
    traits: list[dict[str, Any]] = []
    for distance, standard, trait in sorted(found, key=lambda entry: -entry[0]):
        if distance < _FAINTEST or len(traits) == _TRAITS:
            break
        if all(abs(standard @ other) < _ALIKE * len(other) for other in named):
            named.append(standard)
            traits.append(trait)
    return traits


def _number(column: Column, values: Floats, inside: Bools) -> tuple[Floats, dict[str, Any]]:
    """The values as ranks, and the segment's median beside everyone's."""
    known = np.isfinite(values)
    if 2 * known[inside].sum() < inside.sum():
        return values, {}
    ranks = np.zeros(len(values))
    ranks[known] = rankdata(values[known]) - (known.sum() + 1) / 2
    groups = values[known & inside], values[known]
    statistic = "mean" if np.median(groups[0]) == np.median(groups[1]) else "median"
    here, overall = (column.value(float(getattr(np, statistic)(group))) for group in groups)
    side = ("early", "late") if column.kind == "date" else ("low", "high")
    shown = [f"{value:.10g}" if isinstance(value, float) else value for value in (here, overall)]
    words = f"{side[int(ranks[inside].mean() > 0)]} {column.name} ({statistic} {shown[0]} against {shown[1]})"
    return ranks, {"statistic": statistic, "value": here, "overall": overall, "words": words}


def _category(column: Column, values: Floats, inside: Bools) -> tuple[Floats, dict[str, Any]]:
    """Which rows have the segment's most over-represented category, and its share there and overall."""
    codes = np.nan_to_num(values, nan=len(column.levels) + 1).astype(np.int64)
    overall = np.bincount(codes) / len(codes)
    here = np.bincount(codes[inside], minlength=len(overall)) / inside.sum()
    code = int((here - overall).argmax())
    value = column.value(code) if code <= len(column.levels) else None
    words = f"{column.name} is {value or 'missing'} ({here[code]:.0%} against {overall[code]:.0%})"
    shares = {"share": round(float(here[code]), 4), "overall_share": round(float(overall[code]), 4)}
    return (codes == code).astype(np.float64), {"value": value, **shares, "words": words}
