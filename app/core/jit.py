"""Compiling loops with Numba. Every use of its options and of its private interfaces is here."""

import hashlib
from collections import namedtuple
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

_Function = TypeVar("_Function", bound=Callable[..., Any])
_SHARED_CODE = ("core", "baskets", "propensity")
"""The packages of `app` from which a compiled function may take constants and other functions."""


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """What `cache=True` gives, except that a full disk does not fail the call that compiled the function."""

    def save_overload(self, *args: Any) -> None:
        with suppress(OSError):
            super().save_overload(*args)


def jit(function: _Function, **options: Any) -> _Function:
    # Numba notices changes only in a function's own file, but it names its cache after the function.
    function.__qualname__ += f"_{source_digest(Path(__file__).parents[1])}"
    compiled = numba.njit(nogil=True, **options)(function)
    with suppress(RuntimeError):  # no folder can be written, so each process compiles it
        compiled._cache = _OptionalCache(function)
    return cast(_Function, compiled)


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
