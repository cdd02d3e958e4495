"""A version stores its features' names, so that it still loads after features were added or reordered."""

from collections.abc import Sequence

import numpy as np

from app.core.arrays import Floats
from app.core.errors import Unavailable


def feature_positions(stored: Sequence[str], current: Sequence[str]) -> list[int]:
    """Where each of a version's features stands among those that this release computes."""
    if unknown := [name for name in stored if name not in current]:
        raise Unavailable(
            f"The version needs the feature {unknown[0]!r}, which this release lacks. Train again."
        )
    return [current.index(name) for name in stored]


def in_current_order(
    values: Floats, stored: Sequence[str], current: Sequence[str], fill: float = 0
) -> Floats:
    """The last axis has a column per feature. A feature that the version lacks gets `fill`."""
    if list(stored) == list(current):
        return values
    mapped = np.full((*values.shape[:-1], len(current)), fill, values.dtype)
    mapped[..., feature_positions(stored, current)] = values
    return mapped
