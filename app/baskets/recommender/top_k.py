"""Choosing the highest scores, in compiled loops. They avoid array expressions, which compile slowly."""

from collections.abc import Callable
from typing import cast

import numpy as np

from app.core.arrays import Floats, Ints
from app.core.jit import jit_no_alloc

CODE_BITS = 32
LAST_CODE = (1 << CODE_BITS) - 1
int64 = cast(Callable[[int], int], np.int64)
"""Keeps Numba from compiling a function again for each literal or narrower integer that it is passed."""
unsigned = cast(Callable[[int], int], np.uint64)
"""An index that Numba need not check for counting from the end."""


@jit_no_alloc
def sort_key(score: float, code: int) -> int:
    """An integer that orders scores that are not negative, and puts the lower code ahead in a tie."""
    bits = int64(np.float32(score).view(np.int32))  # type: ignore[arg-type]
    return bits << CODE_BITS | LAST_CODE - code


@jit_no_alloc
def code_of(key: int) -> int:
    return LAST_CODE - (key & LAST_CODE)


@jit_no_alloc
def score_of(key: int) -> float:
    return float(np.int32(key >> CODE_BITS).view(np.float32))


@jit_no_alloc
def keep_highest(keys: Ints, size: int, count: int) -> int:
    """Move the codes of the `count` highest of the first `size` keys to the front, and say how many.

    It bisects on the key's value: counting has no branches, so this beats a heap or a quickselect.
    """
    low, high, above = 0, 2**63 - 1, size
    while above > count:
        middle = low + (high - low) // 2
        found = 0
        for position in range(size):
            found += keys[position] >= middle
        if found >= count:
            low, above = middle, found
        else:
            high = middle
    kept = 0
    for position in range(size):
        key = keys[position]
        keys[kept] = code_of(key)
        kept += key >= low
    return kept


def sort_keys(scores: Floats, codes: Ints) -> Ints:
    """`sort_key` for arrays of float32 scores."""
    bits: Ints = scores.view(np.int32).astype(np.int64)
    return bits << CODE_BITS | LAST_CODE - codes.astype(np.int64)
