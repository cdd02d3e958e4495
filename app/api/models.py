"""Models, their versions, and which one is active."""

from typing import Any

from fastapi import APIRouter, Request, Response

from app.api.common import reply, service
from app.api.schemas import Models, Version, Versions
from app.fields import Id, ModelName
from app.serving.lifecycle import activate_version
from app.store.versions import read_pointers, read_versions

router = APIRouter(tags=["Models"])


@router.get("/models", response_model=Models)
async def get_models(request: Request) -> Response:
    """Each model with its active version's held-out metrics, and for propensity its segments."""
    shop = service(request)
    pointers = await shop.read(read_pointers, shop.database)
    active = {v.model: v.document() for v in await shop.read(read_versions, shop.database, only_active=True)}
    live = shop.registry.live
    models: list[dict[str, Any]] = [
        {
            "model": name,
            "kind": pointer.kind,
            "active_version": pointer.active_version,
            "serving_version": live.models[name].version if name in live.models else None,
            "error": live.failures[name].cause if name in live.failures else None,
            "active": active.get(name),
        }
        for name, pointer in pointers.items()
    ]
    return reply({"models": models})


@router.get("/models/{model}/versions", response_model=Versions)
async def get_versions(request: Request, model: ModelName) -> Response:
    """Newest first."""
    shop = service(request)
    return reply({"versions": [v.document() for v in await shop.read(read_versions, shop.database, model)]})


@router.post("/models/{model}/versions/{version}/activate", response_model=Version)
async def activate(request: Request, model: ModelName, version: Id) -> Response:
    """Checks that the version loads, then switches every replica to it."""
    shop = service(request)
    activated = await shop.write(activate_version, shop.database, shop.artifacts, model, version)
    await shop.read(shop.registry.refresh)
    return reply(activated.document())
