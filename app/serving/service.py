"""One server process's store, models and threads, and which work runs where."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, ParamSpec, TypeVar

from app.artifacts.folder import Artifacts
from app.errors import Busy, PannierError, Unavailable
from app.serving.batcher import Batcher
from app.serving.propensity import Answer, Prospect, propensity
from app.serving.recommend import Cart, recommend
from app.serving.registry import Registry
from app.serving.synthetic import Generation, Wish
from app.settings import Settings
from app.store.database import Database
from app.store.migrate import prepare

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_READ_SECONDS = 3
_WORK_SECONDS = 30
_MOST_GENERATIONS = 4
_LIGHT = 100
"""A cart with no more items or answers than this is quicker to serve than to hand to a thread."""


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings.store_url)
        self.artifacts = Artifacts(settings.artifacts_location)
        self.registry = Registry(self.database, self.artifacts)
        self._stop = threading.Event()
        # Apart, so that neither writes waiting for a lock nor generation can hold up a recommendation.
        self._readers = ThreadPoolExecutor(2, "history")
        self._workers = ThreadPoolExecutor(8, "work")
        self._generator = ThreadPoolExecutor(1, "generator")
        self._generations = 0
        self._anonymous = Batcher(self._recommend_here)
        self._personal = Batcher(lambda carts: self._read(self._recommend, carts))
        self._prospects = Batcher[Prospect, dict[str, Any]](lambda batch: self._read(self._propensity, batch))

    def start(self) -> None:
        prepare(self.database, create=True)
        self.registry.refresh()
        threading.Thread(target=self.registry.follow, args=[self._stop], name="registry", daemon=True).start()

    def stop(self) -> None:
        self._stop.set()
        for threads in (self._readers, self._workers, self._generator):
            threads.shutdown(wait=False, cancel_futures=True)
        self.database.close()

    async def work(
        self, function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """Run something that may block, off the event loop."""
        return await _within(_WORK_SECONDS, self._workers, lambda: function(*args, **kwargs))

    async def recommend(self, cart: Cart) -> dict[str, Any]:
        if cart.explain or max(cart.k, len(cart.items), len(cart.candidates or ())) > _LIGHT:
            return (await self.recommend_all([cart]))[0]
        return await (self._anonymous if cart.shopper_id is None else self._personal).ask(cart)

    async def recommend_all(self, carts: list[Cart]) -> list[dict[str, Any]]:
        return await self.work(self._recommend, carts)

    async def propensity(self, prospect: Prospect) -> dict[str, Any]:
        if prospect.features is None:
            return await self._prospects.ask(prospect)
        [answer] = await self.propensity_all([prospect])  # needs no store, so it waits behind no history
        if isinstance(answer, PannierError):
            raise answer
        return answer

    async def propensity_all(self, prospects: list[Prospect]) -> list[Answer]:
        return await self.work(self._propensity, prospects)

    async def generate(
        self, wish: Wish, count: int, gone: Callable[[], Awaitable[bool]]
    ) -> dict[str, Any] | None:
        """None once `gone` says that nobody waits for the result."""
        model = self.registry.live.baskets()
        if self._generations >= _MOST_GENERATIONS:
            raise Busy(
                f"{_MOST_GENERATIONS} generations are under way. Try again, or use `pannier generate`."
            )
        run = asyncio.get_running_loop().run_in_executor
        self._generations += 1
        try:
            generation = await run(self._generator, Generation, model, wish, self.settings.timezone)
            chunks, items = generation.chunks(count), model.shelf.items

            def next_baskets() -> list[list[str]]:
                starts, codes = next(chunks)
                texts = [items[code] for code in codes.tolist()]
                return [texts[first:last] for first, last in pairwise(starts.tolist())]

            baskets: list[list[str]] = []
            while len(baskets) < count:
                if await gone():
                    return None
                baskets += await run(self._generator, next_baskets)
        finally:
            self._generations -= 1
        return {
            "baskets": baskets,
            "seed": generation.seed,
            "method": generation.method,
            "model_version": model.version,
        }

    def _recommend(self, carts: list[Cart]) -> list[dict[str, Any]]:
        return recommend(self.registry.live.baskets(), self.database, carts)

    async def _recommend_here(self, carts: list[Cart]) -> list[dict[str, Any]]:
        return self._recommend(carts)

    def _propensity(self, prospects: list[Prospect]) -> list[Answer]:
        return propensity(self.registry.live, self.database, self.settings.timezone, prospects)

    async def _read(self, answer: Callable[[Any], Sequence[Result]], batch: Any) -> Sequence[Result]:
        return await _within(_READ_SECONDS, self._readers, lambda: answer(batch))


async def _within(seconds: float, threads: ThreadPoolExecutor, function: Callable[[], Result]) -> Result:
    try:
        async with asyncio.timeout(seconds):
            return await asyncio.get_running_loop().run_in_executor(threads, function)
    except TimeoutError:
        raise Unavailable(
            f"The store or the server is stalled: no answer in {seconds} seconds. Try again."
        ) from None
