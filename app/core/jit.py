"""Compiling loops with Numba. Every use of its options, the private one too, is here."""

import hashlib
from collections import namedtuple
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])
_SHARED_CODE = ("core", "baskets", "propensity")
"""The packages of `app` from which a compiled function may take constants and other functions."""


def jit(function: _Function, **options: Any) -> _Function:
    # Numba notices changes only in a function's own file, but it names its cache after the function.
    function.__qualname__ += f"_{source_digest(Path(__file__).parents[1])}"
    return cast(_Function, numba.njit(cache=True, nogil=True, **options)(function))


def jit_no_alloc(function: _Function) -> _Function:
    """For a loop that allocates nothing, so needs no reference counts, and whose sums may use SIMD."""
    fastmath = {"reassoc", "contract", "arcp", "nsz"}
    return jit(function, fastmath=fastmath, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)


@cache
def source_digest(app: Path) -> str:
    files = sorted(path for package in _SHARED_CODE for path in (app / package).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:8]


def positions(names: Sequence[str]) -> Any:
    """An object with each name's position as an attribute, which a compiled loop can use as a constant."""
    return namedtuple("Positions", names)(*range(len(names)))
