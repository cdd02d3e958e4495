"""Reading and wording a version's metrics, in which any figure may be None."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

Metrics = Mapping[str, Any]
Point = tuple[float | None, float | None]
UNMEASURED = "not measured"


def get_in(figures: Any, *path: str) -> Any:
    for key in path:
        figures = (figures or {}).get(key)
    return figures


def column(rows: Iterable[Metrics] | None, *path: str) -> list[Any]:
    return [get_in(row, *path) for row in rows or ()]


def points(rows: Sequence[Metrics] | None, x: str, y: str) -> list[Point]:
    return list(zip(column(rows, x), column(rows, y), strict=True))


def shown(value: float | None, style: str = ".3f") -> str:
    return UNMEASURED if value is None else format(value, style)


def ranged(value: float | None, low: float | None, high: float | None, style: str = ".3f") -> str:
    span = "" if None in (value, low, high) else f" ({shown(low, style)} to {shown(high, style)})"
    return shown(value, style) + span
