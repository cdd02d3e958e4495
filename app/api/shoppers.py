"""Finding shoppers, reading their stored history, and erasing it."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from app.api.common import ServiceDep, reply
from app.api.routing import Scope, access
from app.api.schemas import Erased, Shopper, Shoppers
from app.core.errors import NotFound
from app.database.erasure import erase
from app.database.queries import find_shoppers, read_shopper
from app.serving.fields import ShopperId, Text

router = APIRouter(tags=["Shoppers"])


@router.get("/shoppers", response_model=Shoppers)
@access(Scope.read)
async def search_shoppers(
    shop: ServiceDep,
    q: Annotated[Text, Query(description="How the id starts. An e-mail address may be in any case.")] = "",
    limit: Annotated[int, Query(ge=1, le=1_000)] = 20,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> Response:
    """In the order of their ids."""
    return reply({"shoppers": await shop.read(find_shoppers, shop.database, q, limit, offset)})


@router.get("/shoppers/{shopper_id:path}", response_model=Shopper)
@access(Scope.read)
async def get_shopper(
    shop: ServiceDep,
    shopper_id: ShopperId,
    limit: Annotated[int, Query(ge=1, le=1_000)] = 100,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> Response:
    """Newest first."""
    total, page = await shop.read(read_shopper, shop.database, shopper_id, limit, offset)
    if not total:
        raise NotFound("No transaction of this shopper is stored. Ids keep their case and leading zeros.")
    return reply({"shopper_id": shopper_id, "total": total, "transactions": page})


@router.delete("/shoppers/{shopper_id:path}", response_model=Erased)
@access(Scope.admin)
async def erase_shopper(shop: ServiceDep, shopper_id: ShopperId) -> Response:
    """Delete all their transactions. A later import of the old ones does not bring them back."""
    counts = await shop.write_and_reload(erase, shop.database, [shopper_id])
    return reply({"erased_transactions": counts[shopper_id]})
