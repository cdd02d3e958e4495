"""A few threads for one kind of blocking work, behind a bounded queue."""

import asyncio
import contextvars
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

from app.errors import Busy, Unavailable
from app.serving.keyring import Keyring

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_MOST_WAITING = 256
_LOOK_SECONDS = 0.5
_QUEUE_SECONDS = 5


class Lane:
    def __init__(self, threads: int, watch: Keyring | None) -> None:
        """Work that needs the store passes the keyring, which notices when the store stops answering."""
        self._threads, self._watch, self._waiting = ThreadPoolExecutor(threads), watch, 0

    async def run(
        self, function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        if self._waiting >= _MOST_WAITING:
            raise Busy(
                f"{_MOST_WAITING} such requests are waiting already. Try again shortly, or add workers."
            )
        self._check_store()
        work = self._threads.submit(contextvars.copy_context().run, partial(function, *args, **kwargs))
        result, waited = asyncio.wrap_future(work), 0.0
        self._waiting += 1
        try:
            while not (await asyncio.wait([result], timeout=_LOOK_SECONDS))[0]:
                self._check_store()
                waited += _LOOK_SECONDS
                if waited >= _QUEUE_SECONDS and work.cancel():
                    raise Unavailable(
                        "Slow requests or a long write are ahead of this one. Try again shortly."
                    )
            return result.result()
        finally:
            result.cancel()
            self._waiting -= 1

    def _check_store(self) -> None:
        if self._watch and self._watch.store_stalled:
            raise Unavailable(
                "The store has stopped answering. Try again shortly; repeating a write is safe."
            )
