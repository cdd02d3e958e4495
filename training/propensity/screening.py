"""Decide what each column of a user's table is, and whether a model may use it."""

import re
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.core.arrays import Bools, Floats
from app.propensity.columns import Column, days_of, is_missing, spelling
from training.propensity.encoding import cut
from training.propensity.evaluation import auc

_ID_NAME = re.compile(r"(?:^|[\W_])(?i:id|uuid|guid)$|[a-z]I[dD]$")
_ISO_DATE = re.compile(r"\s*\d{4}-\d\d-\d\d")
_FEW_VALUES = 20  # no column with so few is an id
_LEVELS = 200
_RAREST_LEVEL = 3
_LEAK_AUC = 0.97


def describe(name: str, values: NDArray[Any], most_levels: int) -> Column:
    """A number named like an id, such as region_id, is a category. Rare categories share one level."""
    if values.dtype != object and not _ID_NAME.search(name):
        return Column(name, binary=bool(np.isin(values[~np.isnan(values)], (0, 1)).all()))
    counts = value_counts(values)
    if counts and all(_is_date(text) for text in counts):
        return Column(name, "date")
    common = counts.most_common(min(most_levels, _LEVELS))
    levels = [text for text, count in common if count >= _RAREST_LEVEL]
    return Column(name, "category", levels, {text.casefold() for text in counts} == {"true", "false"})


def value_counts(values: NDArray[Any]) -> Counter[str]:
    """How often each value comes, under the first of its spellings. Missing values are not counted."""
    counts: Counter[str] = Counter()
    shown: dict[str, str] = {}
    for value, count in Counter(value for value in values.tolist() if not is_missing(value)).items():
        text = value.strip() if isinstance(value, str) else spelling(value)
        counts[shown.setdefault(spelling(value), text)] += count
    return counts


def is_constant(numbers: Floats) -> bool:
    return len(np.unique(numbers)) < 2


def is_id(column: Column, values: NDArray[Any]) -> bool:
    if column.kind == "category":
        counts = value_counts(values)
        return len(counts) > max(_FEW_VALUES, counts.total() / 2)
    if column.kind == "date":
        return False
    known = values[np.isfinite(values)]
    if len(known) <= _FEW_VALUES or (known % 1).any() or len(np.unique(known)) < len(known):
        return False
    # Amounts this dense would have repeated by chance some ten times. Only serial numbers never do.
    return bool(len(known) ** 2 / 2 > 10 * (known.max() - known.min()))


def leaks_label(column: Column, numbers: Floats, labels: Bools) -> bool:
    """Whether this column alone, its gaps included, all but tells the label of rows it was not fitted on."""
    known = ~np.isnan(numbers)
    minority_count = min(labels.sum(), (~labels).sum())
    if column.kind == "category":
        bins = np.where(known, numbers + 1, 0).astype(np.int64)
    else:
        # Among many columns and a handful of buyers, one may rank them well by luck.
        chance = 4.5 * np.sqrt(len(labels) / (12 * minority_count * (len(labels) - minority_count)))
        if known.all() and abs(auc(labels, numbers)[0] - 0.5) >= min(max(_LEAK_AUC - 0.5, chance), 0.5):
            return True
        knots = cut(numbers[np.isfinite(numbers)], min(64, max(2, len(labels) // 20)))
        bins = np.where(known, np.searchsorted(knots, numbers) + 1, 0)
    # Each outcome's rows are dealt into two halves, and each half is scored by the other's rates.
    half = np.where(labels, np.cumsum(labels), np.cumsum(~labels)) % 2
    positives, sizes = (
        np.bincount(2 * bins + half, weights, 2 * bins.max() + 2) for weights in (labels, None)
    )
    other = 2 * bins + 1 - half
    return auc(labels, (positives[other] + labels.mean()) / (sizes[other] + 1))[0] >= _LEAK_AUC


def _is_date(text: str) -> bool:
    try:
        days_of(text)
    except ValueError:
        return False
    return bool(_ISO_DATE.match(text))
