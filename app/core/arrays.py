"""Array types, and helpers for ragged rows held as offsets into one flat array."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]


def offsets(sizes: Ints | Bools | Sequence[int]) -> Ints:
    """Where each row starts, followed by where the last one ends."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts


def gather(starts: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """The offsets of the chosen rows once laid end to end, and the flat positions to copy them from."""
    sizes = starts[rows + 1] - starts[rows]
    chosen = offsets(sizes)
    return chosen, np.repeat(starts[rows] - chosen[:-1], sizes) + np.arange(chosen[-1])


def chunks(count: int, size: int = 256) -> Iterator[slice]:
    """The default is few enough rows for a network's hidden layers to stay in the CPU's cache."""
    return (slice(start, start + size) for start in range(0, count, size))
