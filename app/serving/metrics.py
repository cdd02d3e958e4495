"""Prometheus metrics. With several workers, counts are summed over all of them at each scrape."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from app.artifacts.repository import trained_at
from app.serving.registry import Registry
from app.serving.storefront.requests import RecommendRequest

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics(Collector):
    def __init__(self, registry: Registry, database_up: Callable[[], bool]) -> None:
        self._registry, self._database_up, self._scraped = registry, database_up, CollectorRegistry()
        own: CollectorRegistry | None = self._scraped
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
            MultiProcessCollector(self._scraped)  # type: ignore[no-untyped-call]
            own = None
        self._scraped.register(self)
        seconds = Histogram(
            "pannier_request_seconds", "Time to answer.", ["route", "status"], registry=own, buckets=_BUCKETS
        )
        answers = Counter("pannier_recommendations", "Carts answered.", ["basis"], registry=own)
        self._seconds = cache(seconds.labels)
        self._answers = cache(answers.labels)
        self._items = Counter("pannier_cart_items", "Items in answered carts.", registry=own)
        self._unknown = Counter("pannier_unknown_items", "Those of them that the model lacks.", registry=own)

    def add(self, collector: Collector) -> None:
        self._scraped.register(collector)

    def request(self, route: str, status: int, seconds: float) -> None:
        self._seconds(route, status).observe(seconds)

    def recommended(self, carts: Sequence[RecommendRequest], answers: Sequence[dict[str, Any]]) -> None:
        bases = [answer["basis"] for answer in answers]
        for basis in set(bases):
            self._answers(basis).inc(bases.count(basis))
        self._items.inc(sum(len(cart.items) for cart in carts))
        self._unknown.inc(sum(len(answer["unknown_items"]) for answer in answers))

    def collect(self) -> Iterator[Metric]:
        """The state of the worker that is asked. All agree within two seconds."""
        snapshot = self._registry.snapshot
        age = GaugeMetricFamily(
            "pannier_model_age_seconds", "Since the served version was trained.", labels=["model", "version"]
        )
        failing = GaugeMetricFamily(
            "pannier_model_load_failing", "1 while the active version will not load.", labels=["model"]
        )
        for name, model in snapshot.models.items():
            age.add_metric([name, model.version], time.time() - trained_at(model.training).timestamp())
        for name in snapshot.pointers:
            failing.add_metric([name], name in snapshot.failures)
        yield age
        yield failing
        yield GaugeMetricFamily("pannier_store_up", "1 while the database answers.", self._database_up())

    def exposition(self) -> bytes:
        return generate_latest(self._scraped)
