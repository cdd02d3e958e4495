"""Failures that a user can act on. Each message names the cause and the cure."""

from collections.abc import Mapping, Sequence
from typing import Any

_FAULTS_SHOWN = 5


class PannierError(Exception):
    """Shown to the user as it is, with no traceback."""


class BadInput(PannierError):
    """A file, option or request cannot be used as given."""


class NotFound(PannierError):
    """The named thing is not stored."""


class Conflict(PannierError):
    """The change contradicts what is stored."""


class NotEnoughData(PannierError):
    """A model cannot be fitted on this data; other models may still be."""


class Unavailable(PannierError):
    """A store or model that is needed is not there at the moment."""


class Busy(PannierError):
    """Too much of this work is waiting already."""


def describe_faults(faults: Sequence[Mapping[str, Any]]) -> str:
    """Pydantic's errors in a sentence. It never quotes a value, which may be private or no valid JSON."""
    said = []
    for fault in faults[:_FAULTS_SHOWN]:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step[:80]}" for step in fault["loc"])
        place = "".join(steps).removeprefix(".body").removeprefix(".")
        unknown = fault["type"] in ("extra_forbidden", "unexpected_keyword_argument")
        message = "Unknown field; remove it or check its spelling" if unknown else fault["msg"]
        said.append(f"{place}: {message}" if place else message)
    more = len(faults) - _FAULTS_SHOWN
    return "; ".join(said).replace("Value error, ", "") + (f"; and {more} more." if more > 0 else ".")
