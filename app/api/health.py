"""For load balancers and monitoring. Only /status needs the database."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from app.api.common import ServiceDep, reply
from app.api.routing import Scope, access
from app.api.schemas import Health, Readiness, ShopStatus
from app.core.errors import Unavailable
from app.serving.versions import read_status

router = APIRouter(tags=["Operations"])


@router.get("/health", response_model=Health)
@access(Scope.open)
async def health() -> Response:
    """The process is alive."""
    return reply({"status": "ok"})


@router.get("/ready", response_model=Readiness)
@access(Scope.open)
async def ready(shop: ServiceDep) -> Response:
    """Every model with an active version is loaded. One whose newest fails to load serves its last."""
    snapshot = shop.registry.snapshot
    if missing := [name for name in snapshot.failures if name not in snapshot.models]:
        raise Unavailable(f"Not loaded: {', '.join(missing)}. GET /models and the log say why.")
    versions = {name: model.version for name, model in snapshot.models.items()}
    return reply({"status": "ready", "models": versions})


@router.get("/metrics", response_class=PlainTextResponse)
@access(Scope.read)
async def metrics(shop: ServiceDep) -> Response:
    """In Prometheus's text format."""
    return Response(shop.metrics.exposition(), media_type="text/plain; version=0.0.4")


@router.get("/status", response_model=ShopStatus)
@access(Scope.read)
async def get_status(shop: ServiceDep) -> Response:
    """What is stored, as `pannier status` tells it. It counts every transaction, so poll /ready instead."""
    return reply(await shop.read(read_status, shop))
