from dataclasses import dataclass
from zoneinfo import ZoneInfo

import pytest

from app.artifacts.repository import Artifacts
from app.core.catalogue import Item
from app.serving.baskets_model import BasketsModel
from app.serving.kinds import StoredVersion
from app.serving.recommend import recommend
from app.serving.similar import quick_similar, similar
from app.serving.storefront.requests import RecommendRequest, SimilarRequest
from app.serving.storefront.rules import Rule, RuleSet


@dataclass(repr=False)
class Lists:
    """The trained grocer in this process, under any catalogue and rules."""

    bundle: object
    catalogue: dict
    model: BasketsModel = None

    def under(self, rules=None, changes=None, spare=100):
        """`changes` has fields by item, and `spare` is the setting `candidates`."""
        changed = {
            item: self.catalogue.get(item, Item(listed=True))._replace(**fields)
            for item, fields in (changes or {}).items()
        }
        recommender = self.bundle.parts["recommender"].plus(values={"candidates": spare})
        bundle = self.bundle.plus(parts={"recommender": recommender})
        model = BasketsModel(StoredVersion("baskets", "v", 2, bundle, "v"), self.catalogue | changed)
        model.follow_rules(
            RuleSet({name: Rule(**rule) for name, rule in (rules or {}).items()}, ZoneInfo("UTC"))
        )
        return Lists(self.bundle, self.catalogue | changed, model)

    def answer(self, items=(), public=False, **options):
        model = self.model.for_public() if public else self.model
        return recommend(model, None, [RecommendRequest(items=list(items), **options)])[0]

    def recommend(self, items=(), **options):
        return {entry["item"]: entry for entry in self.answer(items, **options)["recommendations"]}

    def similar(self, item, public=False, **options):
        model, request = (
            self.model.for_public() if public else self.model,
            SimilarRequest(item=item, **options),
        )
        answer = similar(model, request)
        assert quick_similar(model, request) in (None, answer)
        return {entry["item"]: entry for entry in answer["similar"]}


@pytest.fixture(scope="session")
def lists(origin, simulated):
    bundle, _ = Artifacts(None, origin.folder / ".pannier").load("baskets", origin.active("baskets"))
    catalogue = {item: Item(*fields, listed=True) for item, *fields in simulated.catalogue.iter_rows()}
    return Lists(bundle, catalogue).under()
