"""The database counts microseconds since 1970, models count days, and users write dates."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from app.core.errors import BadInput

UNDATED = -(2**62)
"""The stored time of a transaction that has none: older than any other, in every index and sort."""
FOREVER = 2**62
DAY_US = 86_400_000_000

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_YEARS = range(1900, 3000)


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def now_us() -> int:
    return microseconds(datetime.now(UTC))


def datetime_of(time_us: int) -> datetime | None:
    return None if time_us == UNDATED else _EPOCH + time_us * _MICROSECOND


def iso(time_us: int) -> str | None:
    moment = datetime_of(time_us)
    return moment.isoformat().replace("+00:00", "Z") if moment else None


def iso_seconds(time_us: int) -> str:
    return str(iso(time_us - time_us % 10**6))


def as_days(time_us: NDArray[np.integer[Any]]) -> NDArray[np.float64]:
    return np.where(time_us == UNDATED, -np.inf, time_us / DAY_US)


def day_span(day: date, timezone: ZoneInfo) -> tuple[int, int]:
    """The first and last microsecond of a local day."""
    first, after = (datetime.combine(day + timedelta(days), time.min, timezone) for days in (0, 1))
    return microseconds(first), microseconds(after) - 1


def parse_time(text: str, timezone: ZoneInfo, *, end_of_day: bool = False) -> int:
    """Read an ISO 8601 time. A bare date means that day's start, or its end where it closes a range."""
    text = text.strip()
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise BadInput(f"{text!r} is no time. Write it as 2026-03-31 or 2026-03-31T14:05:00Z.") from None
    if moment.year not in _YEARS:
        raise BadInput(f"{text!r} lies outside the years {_YEARS[0]} to {_YEARS[-1]}. Check the year.")
    if end_of_day and len(text) <= len("2026-03-31"):
        return day_span(moment.date(), timezone)[1]
    return microseconds(moment if moment.tzinfo else moment.replace(tzinfo=timezone))
