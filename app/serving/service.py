"""One server process's store, models and threads, and which work runs where."""

import asyncio
import itertools
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from app.artifacts.repository import Artifacts
from app.errors import Busy, PannierError, Unavailable
from app.scratch import sweep_scratch
from app.serving.batcher import Batcher
from app.serving.keyring import Keyring
from app.serving.lane import Lane
from app.serving.metrics import Metrics
from app.serving.propensity import Answer, Prospect, propensity
from app.serving.recommend import Cart, recommend
from app.serving.registry import Registry
from app.serving.synthetic import Generation, Wish
from app.settings import Settings
from app.store.database import Database
from app.store.migrate import prepare
from app.store.wiping import wipe_erased

_LOCK_SECONDS = 5
_MOST_GENERATIONS = 4
_SWEEP_SECONDS = 60
_LIGHT = 100
"""A cart with no more items or answers than this is quicker to serve than to hand to a thread."""


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings.store_url, patience=_LOCK_SECONDS)
        self.artifacts = Artifacts(settings.artifacts, settings.home)
        self.keyring = Keyring(
            self.database, settings.api_key.get_secret_value() if settings.api_key else None
        )
        self.registry = Registry(self.database, self.artifacts, self.keyring.has_public_key)
        self.metrics = Metrics(self.registry, self.keyring)
        self._stop = threading.Event()
        # Apart, so that writes waiting for a lock, a stalled store or generation hold up nothing else.
        histories = Lane(2, self.keyring)
        self.read = Lane(4, self.keyring).run
        self.write = Lane(4, self.keyring).run
        self.download = Lane(1, self.keyring).run
        self.upload = Lane(1, self.keyring).run
        self.compute = Lane(2, None).run
        self._generator = ThreadPoolExecutor(1, "generator")
        self._generations = 0
        self._anonymous = Batcher(self._recommend_here)
        self._public = Batcher(partial(self._recommend_here, public=True))
        self._personal = Batcher[Cart, dict[str, Any]](lambda carts: histories.run(self._recommend, carts))
        self._prospects = Batcher[Prospect, dict[str, Any]](
            lambda batch: histories.run(self._propensity, batch)
        )

    def start(self) -> None:
        prepare(self.database, create=True)
        for follower in (self.keyring, self.registry):
            follower.refresh()
            threading.Thread(target=follower.follow, args=[self._stop], daemon=True).start()
        threading.Thread(target=self._clean_up, daemon=True).start()

    def _clean_up(self) -> None:
        """Finish erasures that a long read held up, and remove what killed processes have left."""
        for turn in itertools.count():
            if turn % _SWEEP_SECONDS == 0:
                sweep_scratch()
            with suppress(Unavailable):  # the registry logs an outage
                wipe_erased(self.database)
            if self._stop.wait(1):
                return

    def stop(self) -> None:
        self._stop.set()
        self.database.close()

    async def recommend(self, cart: Cart, public: bool) -> dict[str, Any]:
        """A public key's cart must name no shopper."""
        if cart.explain or max(cart.k, len(cart.items), len(cart.candidates or ())) > _LIGHT:
            return (await self.recommend_all([cart], public))[0]
        if public:
            return await self._public.ask(cart)
        return await (self._anonymous if cart.shopper_id is None else self._personal).ask(cart)

    async def recommend_all(self, carts: list[Cart], public: bool = False) -> list[dict[str, Any]]:
        run = self.compute if all(cart.shopper_id is None for cart in carts) else self.read
        return await run(self._recommend, carts, public)

    async def propensity(self, prospect: Prospect) -> dict[str, Any]:
        if prospect.features is None:
            return await self._prospects.ask(prospect)
        [answer] = await self.propensity_all([prospect])  # needs no store, so it waits behind no history
        if isinstance(answer, PannierError):
            raise answer
        return answer

    async def propensity_all(self, prospects: list[Prospect]) -> list[Answer]:
        run = self.compute if all(prospect.shopper_id is None for prospect in prospects) else self.read
        return await run(self._propensity, prospects)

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
                return [texts[first:last] for first, last in itertools.pairwise(starts.tolist())]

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

    def _recommend(self, carts: list[Cart], public: bool = False) -> list[dict[str, Any]]:
        model = self.registry.live.baskets()
        answers = recommend(model.public if public else model, self.database, carts)
        self.metrics.recommended(carts, answers)
        return answers

    async def _recommend_here(self, carts: list[Cart], public: bool = False) -> list[dict[str, Any]]:
        return self._recommend(carts, public)

    def _propensity(self, prospects: list[Prospect]) -> list[Answer]:
        return propensity(self.registry.live, self.database, self.settings.timezone, prospects)
