"""The platforms' webhooks. Their signature stands in for a key."""

from fastapi import APIRouter, Request, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.api.common import ServiceDep, reply
from app.api.routing import MIB, Scope, access
from app.api.schemas import Acknowledged
from app.serving.service import Service
from app.serving.webhooks.receiver import WrongSignature

router = APIRouter(
    tags=["Webhooks"],
    responses={202: {"model": Acknowledged, "description": "Queued until the database is free"}},
)


@router.post("/webhooks/shopify", response_model=Acknowledged)
@access(Scope.open, 8 * MIB, signed=True)
async def shopify_webhook(shop: ServiceDep, request: Request) -> Response:
    """Orders, refunds, products, stock and erasures, signed with PANNIER_SHOPIFY_SECRET."""
    return await _receive(shop, "shopify", request)


@router.post("/webhooks/woocommerce", response_model=Acknowledged)
@access(Scope.open, 8 * MIB, signed=True)
async def woocommerce_webhook(shop: ServiceDep, request: Request) -> Response:
    """Orders, products and deleted customers, signed with PANNIER_WOOCOMMERCE_SECRET."""
    return await _receive(shop, "woocommerce", request)


async def _receive(shop: Service, platform: str, request: Request) -> Response:
    shop.webhooks.check_enabled(platform)
    try:
        answer = await shop.webhooks.receive(platform, dict(request.headers), await request.body())
    except WrongSignature as refusal:
        raise HTTPException(401, refusal.message) from None
    except ClientDisconnect:
        raise HTTPException(408, "The connection ended before the body did.") from None
    return reply(answer, 202 if answer["result"] == "queued" else 200)
