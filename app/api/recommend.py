"""What is missing from this cart."""

from typing import Annotated

from fastapi import APIRouter, Request, Response

from app.api.common import Batch, examples, reply, reply_to_batch, service
from app.api.problems import problem_response
from app.api.routing import MIB, Scope, access
from app.api.schemas import Recommendations, Results
from app.serving.recommend import RecommendRequest

router = APIRouter(tags=["Recommendations"])
_ONE = examples(
    a_cart={"items": ["flour", "eggs"], "k": 5},
    a_known_shopper={"items": ["spaghetti"], "shopper_id": "c17", "explain": True},
    buy_again={"items": [], "shopper_id": "c17", "bought_before": True},
)
_MANY = examples(two_carts={"requests": [{"items": ["flour"]}, {"items": ["spaghetti"], "k": 3}]})


@router.post("/recommend", response_model=Recommendations)
@access(Scope.public, MIB, fast=True)
async def recommend(request: Request, cart: Annotated[RecommendRequest, _ONE]) -> Response:
    """The items likeliest to end up in this purchase, highest first. Never one of the cart."""
    public = request.scope["state"]["scope"] < Scope.read
    if public and cart.shopper_id is not None:
        return problem_response(
            403, "A public key cannot ask about a shopper. Drop shopper_id, or use a read key."
        )
    return reply(await service(request).recommend(cart, public))


@router.post("/recommend/batch", response_model=Results[Recommendations])
@access(Scope.read, 8 * MIB, fast=True)
async def recommend_batch(request: Request, batch: Annotated[Batch[RecommendRequest], _MANY]) -> Response:
    """Up to 1,000 carts, answered in order from one version."""
    return await reply_to_batch(batch, service(request).recommend_all)
