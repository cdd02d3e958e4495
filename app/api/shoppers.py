"""A shopper's stored history, and its erasure."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from app.api.common import reply, service
from app.api.schemas import Erased, Shopper
from app.errors import NotFound
from app.fields import ShopperId
from app.store.erasure import erase
from app.store.reading import read_shopper

router = APIRouter(tags=["Shoppers"])


@router.get("/shoppers/{shopper_id:path}", response_model=Shopper)
async def get_shopper(
    request: Request,
    shopper_id: ShopperId,
    limit: Annotated[int, Query(ge=1, le=1_000)] = 100,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> Response:
    """Newest first."""
    shop = service(request)
    total, page = await shop.read(read_shopper, shop.database, shopper_id, limit, offset)
    if not total:
        raise NotFound("No transaction of this shopper is stored. Ids keep their case and leading zeros.")
    return reply({"shopper_id": shopper_id, "total": total, "transactions": page})


@router.delete("/shoppers/{shopper_id:path}", response_model=Erased)
async def erase_shopper(request: Request, shopper_id: ShopperId) -> Response:
    """Delete all their transactions. A later import of the old ones does not bring them back."""
    shop = service(request)
    counts = await shop.write(erase, shop.database, [shopper_id])
    await shop.read(shop.registry.refresh)
    return reply({"erased_transactions": counts[shopper_id]})
