"""What a shopper might take instead of an item."""

from functools import partial
from typing import Any

import numpy as np

from app.baskets.query import Query, Ranking
from app.serving.baskets_model import BasketsModel
from app.serving.storefront.lists import Storefront
from app.serving.storefront.requests import SimilarRequest

_MAX_RAISED = 2_000


def similar(model: BasketsModel, request: SimilarRequest) -> dict[str, Any]:
    storefront, ranking = model.storefront, None
    if (code := model.item_index.code.get(request.item)) is not None:
        query = storefront.query(request, [request.item])
        ranking = _among_nearest(model, storefront, query, code) if request.is_light() else None
        ranking = ranking or storefront.reranker.rank_all(query, partial(model.substitutes.scores, code))
    return _answer(model, storefront, request, ranking)


def quick_similar(model: BasketsModel, request: SimilarRequest) -> dict[str, Any] | None:
    """The same answer, or None where that takes a look at the whole catalogue."""
    storefront, code = model.storefront, model.item_index.code.get(request.item)
    if code is None or not (request.is_light() and model.substitutes.has_nearest[code]):
        return None
    ranking = _among_nearest(model, storefront, storefront.query(request, [request.item]), code)
    return ranking and _answer(model, storefront, request, ranking)


def _answer(
    model: BasketsModel, storefront: Storefront, request: SimilarRequest, ranking: Ranking | None
) -> dict[str, Any]:
    found = storefront.entries(request, ranking, "similarity") if ranking else []
    return {"similar": found, **storefront.unknown(request, [request.item]), "model_version": model.version}


def _among_nearest(model: BasketsModel, storefront: Storefront, query: Query, code: int) -> Ranking | None:
    """With the items that rules raise. None unless they fill the list."""
    raised = storefront.rules.raised(query.ordering.rules)
    if query.only is not None or sum(map(len, raised)) > _MAX_RAISED:
        return None
    items = model.substitutes.nearest(code)
    query = query._replace(only=np.unique(np.concatenate([items, *raised])) if raised else items)
    ranking = storefront.reranker.rank_all(query, partial(model.substitutes.scores, code))
    return ranking if len(ranking.items) == query.k else None
