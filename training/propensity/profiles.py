"""Clusters as segments that a person can read."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from app.core.arrays import Bools, Floats
from app.propensity.columns import Column
from app.propensity.model import Model
from training.propensity.examples import Examples

_FEATURES = 4
_MIN_DISTANCE = 0.25  # in standard deviations
_MAX_CORRELATION = 0.85  # a feature that correlates this much with one already named would add nothing


def profiles(model: Model, examples: Examples) -> list[dict[str, Any]]:
    """Each cluster's size and purchase rate among these examples, and the features that set it apart."""
    clusters = model.assess(examples.rows)[1]
    return [_profile(cluster, clusters == cluster, examples) for cluster in range(len(model.centres))]


def _profile(cluster: int, inside: Bools, examples: Examples) -> dict[str, Any]:
    features = _features(inside, examples) if inside.any() else []
    return {
        "cluster": cluster,
        "description": "; ".join(feature.pop("words") for feature in features) or "nothing sets it apart",
        "size": int(inside.sum()),
        "share": round(float(inside.mean()), 4),
        "purchase_rate": round(float(examples.labels[inside].mean()), 4) if inside.any() else None,
        "features": features,
    }


def _features(inside: Bools, examples: Examples) -> list[dict[str, Any]]:
    found = []
    for column, values in zip(examples.columns, examples.rows.T, strict=True):
        values_shown, feature = (_category if column.kind == "category" else _number)(column, values, inside)
        if feature and values_shown.std() > 0:
            standard = ((values_shown - values_shown.mean()) / values_shown.std()).astype(np.float32)
            found.append((abs(float(standard[inside].mean())), standard, {"feature": column.name} | feature))
    named: list[Floats] = []
    features: list[dict[str, Any]] = []
    for distance, standard, feature in sorted(found, key=lambda entry: -entry[0]):
        if distance < _MIN_DISTANCE or len(features) == _FEATURES:
            break
        if all(abs(standard @ other) < _MAX_CORRELATION * len(other) for other in named):
            named.append(standard)
            features.append(feature)
    return features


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
