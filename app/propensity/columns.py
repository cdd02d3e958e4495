"""A model's features, and the way between a user's values and the numbers that stand for them."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Literal

import numpy as np

from app.core.arrays import Floats
from app.core.errors import BadInput

Value = str | float | bool | None
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY = timedelta(days=1)
_ANSWERS = {"1": "yes", "yes": "1", "0": "no", "no": "0"}  # each with its other spelling


@dataclass(frozen=True)
class Column:
    """A number stands for itself, a date for its days since 1970, a category for its place in `levels`.

    NaN is a missing value, and len(levels) any category that is not listed.
    """

    name: str
    kind: Literal["number", "date", "category"] = "number"
    levels: list[str] = field(default_factory=list)
    binary: bool = False  # it held only 0 and 1, or only true and false

    def number(self, value: Value) -> float:
        if is_missing(value):
            return math.nan
        text = spelling(value)
        with suppress(ValueError):
            if self.kind == "category" and (not self.binary or text in _ANSWERS):
                return self._codes.get(text, len(self.levels))
            if self.kind == "date" and isinstance(value, str):
                return days_of(value)
            if self.kind == "number":
                return float(text if self.binary else str(value))
        wanted = {"number": "a number", "date": "a date such as 2024-12-31", "category": "true or false"}
        raise BadInput(
            f"The feature {self.name!r} must be {wanted[self.kind]}, not {repr(value)[:60]}. "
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
            return str(np.datetime64(round(number * 86_400), "s")).removesuffix("T00:00:00")
        if self.kind == "category":
            return self.levels[int(number)] if number < len(self.levels) else "(other)"
        return float(f"{number:.4g}") if abs(number) < 1_000 else float(round(number))

    @cached_property
    def _codes(self) -> dict[str, int]:
        codes = {spelling(level): code for code, level in enumerate(self.levels)}
        return {_ANSWERS[text]: code for text, code in codes.items() if text in _ANSWERS} | codes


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
