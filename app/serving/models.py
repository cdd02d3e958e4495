"""Loaded versions. Each is immutable, so a request that holds one sees it from start to end."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats
from app.artifacts.bundle import Bundle
from app.artifacts.repository import Artifacts
from app.baskets.query import Query
from app.catalogue import Catalogue
from app.errors import Unavailable
from app.ledger import Histories, Ledger
from app.plan import BASKETS, SHOPPERS
from app.propensity.shoppers import ShopperScorer
from app.propensity.tables import TableScorer
from app.serving.baskets import BasketsModel

_PROBE_DAY = 20_000.0


class NotFinite(Unavailable):
    """The version is whole, and still unfit to serve."""


@dataclass(frozen=True)
class ShoppersModel:
    name: str
    version: str
    scorer: ShopperScorer
    code: dict[str, int]


@dataclass(frozen=True)
class TableModel:
    name: str
    version: str
    scorer: TableScorer


Model = BasketsModel | ShoppersModel | TableModel


def load_model(artifacts: Artifacts, name: str, version: str, catalogue: Catalogue | None) -> Model:
    """Load a version and try it out, which also compiles its loops before a shopper has to wait for them."""
    bundle, manifest = artifacts.load(name, version)
    model = _build(name, version, manifest["kind"], bundle, catalogue)
    if not (_finite(bundle) and np.isfinite(_probe(model)).all()):
        raise NotFinite(
            f"Version {version} of {name!r} holds or gives numbers that are not finite. "
            "Train again, with a lower learning rate if you had raised it."
        )
    return model


def _build(name: str, version: str, kind: str, bundle: Bundle, catalogue: Catalogue | None) -> Model:
    if kind == BASKETS:
        return BasketsModel(version, bundle, catalogue)
    if kind == SHOPPERS:
        scorer = ShopperScorer(bundle)
        return ShoppersModel(name, version, scorer, {item: code for code, item in enumerate(scorer.items)})
    return TableModel(name, version, TableScorer(bundle))


def _finite(bundle: Bundle) -> bool:
    return all(np.isfinite(array).all() for array in bundle.arrays.values()) and all(
        map(_finite, bundle.parts.values())
    )


def _probe(model: Model) -> Floats:
    if isinstance(model, TableModel):
        return model.scorer.score_rows([dict.fromkeys(model.scorer.features)], explain=True).probabilities
    nothing, first, one = np.zeros(0, np.int32), np.zeros(1, np.int32), np.ones(1)
    bounds = np.arange(2, dtype=np.int64)
    item = first if isinstance(model, BasketsModel) or model.code else first - 1
    history = Histories(Ledger(one * _PROBE_DAY, first, first - 1, one, one - 1, one, bounds, item), bounds)
    if isinstance(model, ShoppersModel):
        return model.scorer.score(history, one * _PROBE_DAY, explain=True).probabilities
    queries = [Query(nothing, 10, nothing), Query(first, 10, nothing, shopper=0, explain=True)]
    rankings = model.recommender.recommend(queries, history, _PROBE_DAY)
    return np.concatenate([ranking.probabilities for ranking in rankings])
