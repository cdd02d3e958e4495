from dataclasses import dataclass
from datetime import timedelta

import pytest

from app.core.settings import load_settings
from app.database.connection import Database
from app.serving.recommend import recommend
from app.serving.registry import Registry
from app.serving.shop import Shop
from app.serving.storefront.requests import RecommendRequest
from app.serving.transactions import TransactionsRequest, post
from training.kinds import KINDS


@dataclass
class Trading:
    """The trained shop, in this process."""

    cli: object
    shop: Shop
    registry: Registry
    now: object

    def order(self, name, items, count=1, **fields):
        """Each by a buyer of its own, unless a shopper is given."""
        times = (self.now + timedelta(seconds=number) for number in range(count))
        orders = [
            {"transaction_id": f"{name}{number}", "shopper_id": f"{name}{number}", "time": time.isoformat()}
            | {"items": items, **fields}
            for number, time in enumerate(times)
        ]
        post(self.shop.database, self.shop.settings.timezone, TransactionsRequest(transactions=orders))

    def run(self, *words):
        result = self.cli.run(*words)
        assert result.exit_code == 0, result.stdout + result.stderr
        return result.stdout

    def model(self):
        return self.registry.refresh("baskets").baskets()

    def ask(self, items=(), public=False, **options):
        model = self.model().for_public() if public else self.model()
        [answer] = recommend(model, self.shop.database, [RecommendRequest(items=list(items), **options)])
        return {entry["item"]: entry["probability"] for entry in answer["recommendations"]}


@pytest.fixture
def trading(shop, origin, simulated):
    assert shop.run("restore", origin.folder / "backup").exit_code == 0
    settings = load_settings()
    opened = Shop(settings, Database(settings.resolved_database_url), KINDS)
    yield Trading(shop, opened, Registry(opened), simulated.lines["time"].max())
    opened.database.close()
