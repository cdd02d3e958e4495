"""Failures that a user can act on. Each message names the cause and the cure.

A message marks an option that would cure it with backticks, as in `--column item=SKU`. The command line shows
that as a flag, and the API as its own parameter.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

_FAULTS_SHOWN = 5
OPTION = re.compile(r"`--([a-z-]+)( [^`]*)?`")
"""Finds a marked option's name and any value."""


class PannierError(Exception):
    """Shown to the user as it is, with no traceback."""

    def __init__(self, message: str) -> None:
        super().__init__(for_command_line(message))
        self.message = message


class BadInput(PannierError):
    """A file, option or request cannot be used as given."""


class Forbidden(PannierError):
    """The caller's key does not allow this."""


class NotFound(PannierError):
    """The named thing is not stored."""


class Conflict(PannierError):
    """The change contradicts what is stored."""


class NotEnoughData(PannierError):
    """A model cannot be fitted on this data; other models may still be."""


class Unavailable(PannierError):
    """A database or model that is needed is not there at the moment."""


class Busy(PannierError):
    """Too much of this work is waiting already."""


def for_command_line(message: str) -> str:
    return OPTION.sub(r"--\1\2", message)


def describe_errors(faults: Sequence[Mapping[str, Any]]) -> str:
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
