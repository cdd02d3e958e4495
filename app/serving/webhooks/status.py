"""When each platform last delivered and with what results, for `pannier status` and the metrics."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from app.core.times import iso_seconds
from app.database.connection import AnyRow
from app.database.deliveries import read_deliveries
from app.serving.shop import Shop
from app.serving.webhooks.queue import Queue

_RESULTS = ("applied", "ignored", "test", "unreadable")


class _Feed(NamedTuple):
    last_us: int | None
    totals: dict[str, int]
    queued: int
    unreadable: AnyRow | None


def read_feeds(shop: Shop) -> dict[str, dict[str, Any]]:
    return {
        platform: {
            "last_delivery": last_us and iso_seconds(last_us),
            "deliveries": totals,
            "queued": queued,
            "last_unreadable": failed and {"time": iso_seconds(failed.last_us), "cause": failed.cause},
        }
        for platform, (last_us, totals, queued, failed) in _feeds(
            shop, read_deliveries(shop.database)
        ).items()
    }


class FeedMetrics(Collector):
    """The counts are the database's as of the last `refresh`, so that a scrape needs no database."""

    def __init__(self, shop: Shop) -> None:
        self._shop = shop
        self._counts: Sequence[AnyRow] | None = None

    def refresh(self) -> None:
        self._counts = read_deliveries(self._shop.database)

    def collect(self) -> Iterator[Metric]:
        if self._counts is None:  # zeros would look like a counter that was reset
            return
        totals = CounterMetricFamily("pannier_feed_deliveries", "Signed webhooks.", labels=["feed", "result"])
        last = GaugeMetricFamily(
            "pannier_feed_last_delivery_timestamp_seconds", "When the last one came, or 0.", labels=["feed"]
        )
        queued = GaugeMetricFamily(
            "pannier_feed_queued", "Those that wait for the database.", labels=["feed"]
        )
        for platform, feed in _feeds(self._shop, self._counts).items():
            for result, total in feed.totals.items():
                totals.add_metric([platform, result], total)
            last.add_metric([platform], (feed.last_us or 0) / 1e6)
            queued.add_metric([platform], feed.queued)
        yield from (totals, last, queued)


def _feeds(shop: Shop, counts: Sequence[AnyRow]) -> dict[str, _Feed]:
    feeds = {}
    for platform in sorted({*shop.settings.webhook_secrets, *(row.platform for row in counts)}):
        rows = {row.result: row for row in counts if row.platform == platform}
        queued = Queue(shop.settings.home).times(platform)
        last_us = max([*queued, *(row.last_us for row in rows.values())], default=None)
        totals = {result: rows[result].total if result in rows else 0 for result in _RESULTS}
        feeds[platform] = _Feed(last_us, totals, len(queued), rows.get("unreadable"))
    return feeds
