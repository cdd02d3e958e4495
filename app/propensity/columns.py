"""A model's features, and the way between a user's values and the numbers that stand for them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Literal

import numpy as np

from app.arrays import Floats
from app.errors import BadInput

Value = str | float | bool | None
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Column:
    """A number stands for itself, a date for its days since 1970, a category for its place in `levels`.

    NaN is a missing value, and len(levels) any category that is not listed.
    """

    name: str
    kind: Literal["number", "date", "category"] = "number"
    levels: list[str] = field(default_factory=list)

    def number(self, value: Value) -> float:
        if is_missing(value):
            return math.nan
        if self.kind == "category" and isinstance(value, str | int | float):
            return self._codes.get(spelling(value), len(self.levels))
        try:
            if self.kind == "date" and isinstance(value, str):
                return days_of(value)
            if self.kind == "number" and isinstance(value, str | int | float):
                return float(spelling(value))
        except ValueError:
            pass
        wanted = {"number": "a number", "date": "a date such as 2024-12-31", "category": "text"}[self.kind]
        raise BadInput(
            f"The feature {self.name!r} must be {wanted}, not {repr(value)[:60]}. "
            "Send null or an empty cell if it is unknown."
        )

    def numbers(self, values: Iterable[Value]) -> Floats:
        if isinstance(values, np.ndarray) and values.dtype != object and self.kind == "number":
            return values.astype(np.float64)
        cells = values.tolist() if isinstance(values, np.ndarray) else list(values)
        known = {cell: self.number(cell) for cell in dict.fromkeys(cells)}
        return np.array([known[cell] for cell in cells], np.float64)

    def value(self, number: float) -> Value:
        """As the user would write it."""
        if not math.isfinite(number):
            return None
        if self.kind == "date":
            return (
                (_EPOCH + timedelta(seconds=round(number * 86_400)))
                .isoformat()[:19]
                .removesuffix("T00:00:00")
            )
        if self.kind == "category":
            return self.levels[int(number)] if number < len(self.levels) else "(other)"
        return float(f"{number:.4g}") if abs(number) < 1_000 else float(round(number))

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {spelling(level): code for code, level in enumerate(self.levels)}


def is_missing(value: Value) -> bool:
    return value is None or value != value or (isinstance(value, str) and not value.strip())


def spelling(value: Value) -> str:
    """One text for all the ways of writing a value: 3, 3.0 and "3.0"; true, "TRUE" and 1. "007" stays."""
    text = str(value).strip().casefold()
    whole, point, decimals = text.partition(".")
    if point and whole.removeprefix("-").isdecimal() and not decimals.strip("0"):
        return whole
    return {"true": "1", "false": "0"}.get(text, text)


def days_of(text: str) -> float:
    """Of an ISO date or time, taken as UTC unless it has an offset. Raises ValueError for other text."""
    moment = datetime.fromisoformat(text.strip())
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) / _DAY
