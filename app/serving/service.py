"""One server process's database, models and threads, and which work runs where."""

import math
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from app.core.errors import PannierError
from app.core.scratch import sweep_scratch
from app.core.settings import Settings
from app.database.checkpoint import checkpoint_erasures
from app.database.connection import Database
from app.database.migrate import prepare
from app.serving.background import Batcher, BoundedExecutor, ConcurrencyLimit, PeriodicTask, Result
from app.serving.baskets_model import BasketsModel
from app.serving.keys import POLL_SECONDS, KeyCache
from app.serving.kinds import ServingSpec
from app.serving.metrics import Metrics
from app.serving.propensity import Answer, PropensityRequest, propensity
from app.serving.recommend import recommend
from app.serving.registry import Registry
from app.serving.shop import Shop
from app.serving.similar import quick_similar, similar
from app.serving.storefront.requests import RecommendRequest, SimilarRequest
from app.serving.synthetic import Generation, GenerationRequest
from app.serving.webhooks.receiver import Receiver

_LOCK_SECONDS = 5

Reply = dict[str, Any]


class Service(Shop):
    def __init__(self, settings: Settings, kinds: Mapping[str, ServingSpec]) -> None:
        super().__init__(settings, Database(settings.resolved_database_url, _LOCK_SECONDS), kinds)
        self.keys = KeyCache(self.database, settings.api_key.get_secret_value() if settings.api_key else None)
        self.registry = Registry(self, self.keys.has_public_key)
        self._polling = PeriodicTask("read the active versions", 0.4, self.registry.refresh)
        self.metrics = Metrics(
            self.registry, lambda: not (self._polling.failing or self.keys.database_stalled)
        )
        self.webhooks = Receiver(self, self.keys.check_database)
        self.metrics.add(self.webhooks.metrics)
        # Apart, so that writes waiting for a lock, a stalled database or generation hold up nothing else.
        self._histories = BoundedExecutor(2, self.keys.check_database).run
        self.read = BoundedExecutor(4, self.keys.check_database).run
        self.write = BoundedExecutor(4, self.keys.check_database).run
        self.download = BoundedExecutor(1, self.keys.check_database).run
        self.upload = BoundedExecutor(1, self.keys.check_database).run
        self.compute = BoundedExecutor(2).run
        self.run_generator = BoundedExecutor(1, max_wait=math.inf).run
        self.downloads = ConcurrencyLimit(1, "Another download is under way. Try again when it has ended.")
        self.uploads = ConcurrencyLimit(1, "Another import is under way. Try again when it has ended.")
        self._generations = ConcurrencyLimit(
            4, "4 generations are under way. Try again, or use `pannier generate`."
        )
        views = (False, True)  # whether for a public key
        self._anonymous = [Batcher(partial(self._recommend_here, public=public)) for public in views]
        self._personal = [Batcher(partial(self._recommend_in_thread, public=public)) for public in views]
        self._scores = Batcher[PropensityRequest, Reply](lambda rows: self._histories(self._propensity, rows))

    @contextmanager
    def running(self) -> Iterator[None]:
        with closing(self.database):
            prepare(self.database, create=True)
            self.keys.refresh()
            self.registry.refresh()
            sweep_scratch()
            with (
                self._polling,
                # Apart from the models, so that loading one never delays a revocation.
                PeriodicTask("read the keys", POLL_SECONDS, self.keys.refresh),
                PeriodicTask("finish erasures", 1, partial(checkpoint_erasures, self.database)),
                PeriodicTask("remove abandoned temporary files", 60, sweep_scratch),
                PeriodicTask("apply the queued webhooks", 0.5, self.webhooks.catch_up),
            ):
                yield

    async def write_and_reload(self, function: Callable[..., Result], *args: Any) -> Result:
        """For a change to the catalogue, rules or active versions, which this process then serves at once."""
        result = await self.write(function, *args)
        await self.read(self.registry.refresh)
        return result

    async def recommend(self, cart: RecommendRequest, public: bool) -> Reply:
        if not cart.is_light():
            return (await self.recommend_all([cart], public))[0]
        return await (self._anonymous if cart.shopper_id is None else self._personal)[public].submit(cart)

    async def similar(self, request: SimilarRequest, public: bool) -> Reply:
        model = self._baskets(public)
        return quick_similar(model, request) or await self.compute(similar, model, request)

    async def recommend_all(self, carts: list[RecommendRequest], public: bool = False) -> list[Reply]:
        run = self.compute if all(cart.shopper_id is None for cart in carts) else self.read
        return await run(self._recommend, carts, public)

    async def propensity(self, body: PropensityRequest) -> Reply:
        if body.features is None:
            return await self._scores.submit(body)
        [answer] = await self.propensity_all([body])  # needs no database, so it waits behind no history
        if isinstance(answer, PannierError):
            raise answer
        return answer

    async def propensity_all(self, requests: list[PropensityRequest]) -> list[Answer]:
        run = self.compute if all(body.shopper_id is None for body in requests) else self.read
        return await run(self._propensity, requests)

    async def generate(
        self, options: GenerationRequest, count: int, gone: Callable[[], Awaitable[bool]]
    ) -> Reply | None:
        """None once `gone` says that nobody waits for the result."""
        model = self.registry.snapshot.baskets()
        with self._generations:
            generation = await self.run_generator(Generation, model, options, self.settings.timezone)
            chunks = generation.baskets(count)
            baskets = list[list[str]]()
            while len(baskets) < count:
                if await gone():
                    return None
                baskets += await self.run_generator(chunks.__next__)
        return {
            "baskets": baskets,
            "seed": generation.seed,
            "method": generation.method,
            "model_version": model.version,
        }

    def _baskets(self, public: bool) -> BasketsModel:
        model = self.registry.snapshot.baskets()
        return model.for_public() if public else model

    def _recommend(self, carts: list[RecommendRequest], public: bool) -> list[Reply]:
        answers = recommend(self._baskets(public), self.database, carts)
        self.metrics.recommended(carts, answers)
        return answers

    async def _recommend_here(self, carts: list[RecommendRequest], public: bool) -> list[Reply]:
        return self._recommend(carts, public)

    async def _recommend_in_thread(self, carts: list[RecommendRequest], public: bool) -> list[Reply]:
        return await self._histories(self._recommend, carts, public)

    def _propensity(self, requests: list[PropensityRequest]) -> list[Answer]:
        return propensity(self.registry.snapshot, self.database, self.settings.timezone, requests)
