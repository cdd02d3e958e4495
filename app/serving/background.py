"""How a server does work off its event loop, and bounds what waits. docs/architecture.md lists the uses."""

import asyncio
import contextvars
import logging
import threading
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Generic, ParamSpec, Self, TypeVar

from app.core.errors import Busy, PannierError, Unavailable

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_MAX_WAITING = 256
_CHECK_SECONDS = 0.5
_STOP_SECONDS = 1
log = logging.getLogger("pannier")
Request = TypeVar("Request")

_MAX_BATCH = 64
_MAX_UNBATCHED = 4096


class BoundedExecutor:
    """A few threads for one kind of blocking work, behind a bounded queue."""

    def __init__(self, threads: int, check: Callable[[], None] = lambda: None, max_wait: float = 5) -> None:
        """`check` may raise to stop the waiting. Work that has not begun in `max_wait` seconds is refused."""
        self._threads, self._check, self._max_wait = ThreadPoolExecutor(threads), check, max_wait
        self._waiting = 0

    async def run(
        self, function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        if self._waiting >= _MAX_WAITING:
            raise Busy(f"{_MAX_WAITING} such requests are waiting. Try again shortly, or add workers.")
        self._check()
        work = self._threads.submit(contextvars.copy_context().run, partial(function, *args, **kwargs))
        result, waited = asyncio.wrap_future(work), 0.0
        self._waiting += 1
        try:
            while not (await asyncio.wait([result], timeout=_CHECK_SECONDS))[0]:
                self._check()
                waited += _CHECK_SECONDS
                if waited >= self._max_wait and work.cancel():
                    raise Unavailable("Slow requests or a long write are ahead of this. Try again shortly.")
            return result.result()
        finally:
            result.cancel()
            self._waiting -= 1


class Batcher(Generic[Request, Result]):
    """Answers together the requests that are already waiting, and never waits for more."""

    def __init__(self, answer: Callable[[list[Request]], Awaitable[Sequence[Result | PannierError]]]) -> None:
        self._answer = answer
        self._waiting: list[tuple[Request, asyncio.Future[Result]]] = []
        self._draining: asyncio.Task[None] | None = None

    def submit(self, request: Request) -> asyncio.Future[Result]:
        if len(self._waiting) >= _MAX_UNBATCHED:
            raise Busy(f"{_MAX_UNBATCHED} requests are waiting already. Try again shortly, or add workers.")
        loop = asyncio.get_running_loop()
        future: asyncio.Future[Result] = loop.create_future()
        self._waiting.append((request, future))
        if not self._draining:
            self._draining = loop.create_task(self._drain())
        return future

    async def _drain(self) -> None:
        try:
            while self._waiting:
                batch = self._waiting[:_MAX_BATCH]
                self._waiting = self._waiting[_MAX_BATCH:]
                answers: Sequence[Result | Exception]
                try:
                    answers = await self._answer([request for request, _ in batch])
                except Exception as failure:
                    # What stopped this batch, such as a stalled database, would only keep the rest waiting.
                    batch, self._waiting = batch + self._waiting, []
                    answers = [failure] * len(batch)
                for (_, future), answer in zip(batch, answers, strict=True):
                    if future.cancelled():
                        continue
                    if isinstance(answer, Exception):
                        future.set_exception(answer)
                    else:
                        future.set_result(answer)
                if self._waiting:
                    await asyncio.sleep(0)
        finally:
            self._draining = None


class ConcurrencyLimit:
    """Refuses a request that would enter this `with` block while too many are in it. For the event loop."""

    def __init__(self, limit: int, refusal: str) -> None:
        self._free, self._refusal = limit, refusal

    def __enter__(self) -> None:
        if not self._free:
            raise Busy(self._refusal)
        self._free -= 1

    def __exit__(self, *_: object) -> None:
        self._free += 1


class PeriodicTask:
    """Calls a function at intervals in a thread, within a `with` block. A run of failures is logged once."""

    def __init__(self, purpose: str, seconds: float, function: Callable[[], object]) -> None:
        self._purpose, self._seconds, self._function = purpose, seconds, function
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._repeat, daemon=True)
        self.failing = False

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join(_STOP_SECONDS)

    def _repeat(self) -> None:
        while not self._stop.wait(self._seconds):
            try:
                self._function()
                self.failing = False
            except Exception as error:
                if not self.failing:
                    known = isinstance(error, PannierError)
                    log.error("Cannot %s: %s", self._purpose, error, exc_info=not known)
                self.failing = True
