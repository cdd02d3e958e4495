"""What a shopper might take instead of an item."""

from typing import Any

from app.serving.baskets_model import BasketsModel
from app.serving.storefront.requests import SimilarRequest


def similar(model: BasketsModel, request: SimilarRequest) -> dict[str, Any]:
    storefront, given, found = model.storefront, [request.item], []
    if (code := model.item_index.code.get(request.item)) is not None:
        ranking = storefront.reranker.rank_all(
            storefront.query(request, given), model.substitutes.scores(code)
        )
        found = storefront.entries(request, ranking, "similarity")
    return {"similar": found, **storefront.unknown(request, given), "model_version": model.version}
