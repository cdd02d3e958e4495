"""How a trainer declares a setting. Pydantic enforces the range where a `--config` file comes in."""

from dataclasses import field
from typing import TypeVar

_Value = TypeVar("_Value")


def setting(default: _Value, **limits: float) -> _Value:
    """The limits are Pydantic's: `ge`, `gt` and `le`."""
    return field(default=default, metadata=limits)
