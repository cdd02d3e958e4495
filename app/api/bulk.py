"""What routes that take or give a whole file share."""

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Annotated

from fastapi import Depends

from app.errors import Busy
from app.scratch import scratch_folder


async def _scratch() -> AsyncIterator[Path]:
    with scratch_folder() as folder:
        yield folder


Scratch = Annotated[Path, Depends(_scratch)]
"""A private folder that lasts until the reply has been sent."""


class OneAtATime:
    """Bounds the memory and the time that a process takes from its other requests."""

    def __init__(self, work: str) -> None:
        self._work, self._lock = work, Lock()

    @contextmanager
    def turn(self) -> Iterator[None]:
        if not self._lock.acquire(blocking=False):
            raise Busy(f"Another {self._work} is under way. Try again when it has ended.")
        try:
            yield
        finally:
            self._lock.release()
