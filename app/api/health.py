"""For load balancers and monitoring. None of these needs the store."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from app.api.common import reply, service
from app.api.schemas import Health, Readiness
from app.errors import Unavailable

router = APIRouter(tags=["Operations"])


@router.get("/health", response_model=Health)
async def health() -> Response:
    """The process is alive."""
    return reply({"status": "ok"})


@router.get("/ready", response_model=Readiness)
async def ready(request: Request) -> Response:
    """Every model with an active version is loaded. One whose newest fails to load serves its last."""
    live = service(request).registry.live
    if missing := [name for name in live.failures if name not in live.models]:
        raise Unavailable(f"Not loaded: {', '.join(missing)}. GET /models and the log say why.")
    return reply({"status": "ready", "models": {name: model.version for name, model in live.models.items()}})


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    """In Prometheus's text format."""
    return Response(service(request).metrics.exposition(), media_type="text/plain; version=0.0.4")
