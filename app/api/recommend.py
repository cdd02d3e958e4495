"""What is missing from this cart, and what a shopper might take instead of an item."""

from typing import Annotated

from fastapi import APIRouter, Request, Response

from app.api.common import Batch, examples, reply, reply_to_batch, service
from app.api.routing import MIB, Scope, access
from app.api.schemas import Recommendations, Results, SimilarItems
from app.serving.storefront.requests import RecommendRequest, SimilarRequest
from app.serving.storefront.tokens import check_public

router = APIRouter(tags=["Recommendations"])
_ONE = examples(
    a_cart={"items": ["flour", "eggs"], "k": 5},
    a_known_shopper={"items": ["spaghetti"], "shopper_id": "c17", "explain": True},
    a_product_page={"items": ["flour"], "rank_by": "lift", "variety": 0.5, "details": True},
    buy_again={"items": [], "shopper_id": "c17", "bought_before": True},
)
_SIMILAR = examples(an_item={"item": "flour", "k": 5, "details": True})
_MANY = examples(two_carts={"requests": [{"items": ["flour"]}, {"items": ["spaghetti"], "k": 3}]})


@router.post("/recommend", response_model=Recommendations)
@access(Scope.public, MIB, fast=True)
async def recommend(request: Request, cart: Annotated[RecommendRequest, _ONE]) -> Response:
    """The items likeliest to end up in this purchase, highest first. Never one of the cart."""
    caller = request.scope["state"]["caller"]
    if public := caller.scope < Scope.read:
        check_public(cart, caller.signing_secret)
    return reply(await service(request).recommend(cart, public))


@router.post("/recommend/batch", response_model=Results[Recommendations])
@access(Scope.read, 8 * MIB, fast=True)
async def recommend_batch(request: Request, batch: Annotated[Batch[RecommendRequest], _MANY]) -> Response:
    """Up to 1,000 carts, answered in order from one version."""
    return await reply_to_batch(batch, service(request).recommend_all)


@router.post("/similar", response_model=SimilarItems)
@access(Scope.public, MIB, fast=True)
async def similar(request: Request, wanted: Annotated[SimilarRequest, _SIMILAR]) -> Response:
    """Substitutes, also for an item that is new or sold out. The most alike comes first."""
    public = request.scope["state"]["caller"].scope < Scope.read
    return reply(await service(request).similar(wanted, public))
