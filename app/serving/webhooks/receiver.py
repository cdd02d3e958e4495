"""Answering a webhook in time: it is applied at once if the database allows, and is queued on disk if not."""

import asyncio
import logging
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from pydantic import ValidationError

from app.core.errors import Busy, NotFound, PannierError, Unavailable
from app.core.times import now_us
from app.database.deliveries import lock_deliveries
from app.database.early_refunds import read_due_refunds
from app.importer.webhooks.platform import Webhook
from app.importer.webhooks.platforms import PLATFORMS
from app.serving.background import BoundedExecutor
from app.serving.shop import Shop
from app.serving.webhooks.deliveries import Delivery, deliver
from app.serving.webhooks.orders import apply_early_refunds
from app.serving.webhooks.queue import Queue
from app.serving.webhooks.status import FeedMetrics

_PATIENCE_SECONDS = 2
"""Shopify waits five seconds for an answer."""
log = logging.getLogger("pannier")


class WrongSignature(PannierError):
    """The body is not signed with the platform's secret."""


class Receiver:
    def __init__(self, shop: Shop, check_database: Callable[[], None]) -> None:
        self._shop, self._queue = shop, Queue(shop.settings.home)
        self._secrets = shop.settings.webhook_secrets
        self._apply = BoundedExecutor(1, check_database).run
        self._without_database = BoundedExecutor(2).run
        self.metrics = FeedMetrics(shop)

    def check_enabled(self, platform: str) -> None:
        if platform not in self._secrets:
            raise NotFound(
                f"This route is off. Set PANNIER_{platform.upper()}_SECRET to receive these webhooks."
            )

    async def receive(self, platform: str, headers: Mapping[str, str], body: bytes) -> dict[str, str | None]:
        """Returns once what the webhook says is durable."""
        webhook = Webhook(headers, body, now_us(), self._shop.settings.timezone)
        if PLATFORMS[platform].is_ping(webhook):
            return {
                "result": "ignored",
                "cause": "The address works. A ping is not signed, and is not counted.",
            }
        delivery = await self._without_database(self._read, platform, webhook)
        # It must not overtake those that wait.
        if self._queue.is_empty() and (answer := await self._apply_in_time(delivery)):
            return answer
        await self._without_database(
            self._queue.add, platform, delivery.received_us, delivery.model_dump_json()
        )
        return {"result": "queued", "cause": None}

    def catch_up(self) -> None:
        """Apply what has waited for the database, and the refunds whose orders an import has brought."""
        if not self._queue.is_empty():
            self._drain()
        if not self._secrets:
            return
        self.metrics.refresh()
        if read_due_refunds(self._shop.database):
            with lock_deliveries(self._shop.database):
                apply_early_refunds(self._shop)

    async def _apply_in_time(self, delivery: Delivery) -> dict[str, str | None] | None:
        # An attempt that has begun cannot be stopped. Whichever claims first, it or the queue, counts it.
        claim = partial(threading.Lock().acquire, blocking=False)
        attempt = asyncio.ensure_future(self._apply(deliver, self._shop, delivery, claim))
        await asyncio.wait([attempt], timeout=_PATIENCE_SECONDS)
        if attempt.done() or not claim():
            with suppress(Unavailable, Busy):
                return await attempt
        attempt.cancel()
        return None

    def _read(self, platform: str, webhook: Webhook) -> Delivery:
        if not PLATFORMS[platform].is_signed(webhook, self._secrets[platform]):
            raise WrongSignature(
                f"The signature is missing or wrong. PANNIER_{platform.upper()}_SECRET must be the "
                "secret that the platform signs with, and a proxy must pass the body on unchanged."
            )
        return Delivery(
            platform=platform, received_us=webhook.received_us, event=PLATFORMS[platform].read(webhook)
        )

    def _drain(self) -> None:
        with self._queue.claim() as files:
            for path in files:
                try:
                    delivery = Delivery.model_validate_json(path.read_bytes())
                except ValidationError:
                    log.error("A queued webhook is damaged, and is set aside as %s.damaged", path)
                    path.rename(f"{path}.damaged")
                    continue
                deliver(self._shop, delivery)
                path.unlink()
                self.metrics.refresh()
