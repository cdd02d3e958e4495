"""Synthetic baskets for simulation."""

from typing import Annotated

from fastapi import APIRouter, Request, Response
from pydantic import Field

from app.api.common import examples, reply, service
from app.api.schemas import SyntheticBaskets
from app.serving.synthetic import Wish

router = APIRouter(tags=["Synthetic baskets"])
_EXAMPLES = examples(any_baskets={"count": 5, "seed": 7}, with_flour={"count": 5, "containing": ["flour"]})


class SyntheticRequest(Wish):
    count: int = Field(ge=1, le=10_000, description="`pannier generate` makes more.")


@router.post("/synthetic-baskets", response_model=SyntheticBaskets)
async def synthetic_baskets(request: Request, wish: Annotated[SyntheticRequest, _EXAMPLES]) -> Response:
    """Baskets like the shop's own. The same request, seed and version give the same ones."""
    return reply(await service(request).generate(wish, wish.count, request.is_disconnected))
