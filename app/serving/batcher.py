"""Answers together the requests that are already waiting, and never waits for more."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from app.errors import Busy, PannierError

Question = TypeVar("Question")
Answer = TypeVar("Answer")

_LARGEST_BATCH = 64
_MOST_WAITING = 4096


class Batcher(Generic[Question, Answer]):
    def __init__(
        self, answer: Callable[[list[Question]], Awaitable[Sequence[Answer | PannierError]]]
    ) -> None:
        self._answer = answer
        self._waiting: list[tuple[Question, asyncio.Future[Answer]]] = []
        self._draining: asyncio.Task[None] | None = None

    def ask(self, question: Question) -> asyncio.Future[Answer]:
        if len(self._waiting) >= _MOST_WAITING:
            raise Busy(f"{_MOST_WAITING} requests are waiting already. Try again shortly, or add workers.")
        loop = asyncio.get_running_loop()
        future: asyncio.Future[Answer] = loop.create_future()
        self._waiting.append((question, future))
        if not self._draining:
            self._draining = loop.create_task(self._drain())
        return future

    async def _drain(self) -> None:
        try:
            while self._waiting:
                batch, self._waiting = self._waiting[:_LARGEST_BATCH], self._waiting[_LARGEST_BATCH:]
                answers: Sequence[Answer | Exception]
                try:
                    answers = await self._answer([question for question, _ in batch])
                except Exception as failure:
                    # What stopped this batch, such as a stalled store, would only keep the rest waiting.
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
