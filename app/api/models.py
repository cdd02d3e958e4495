"""Models, their versions, and which one is active."""

from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import Field

from app.api.common import reply, service
from app.api.schemas import Models, Version, Versions
from app.fields import Document, Id, ModelName
from app.pages import FRAME_POLICY, page_headers
from app.serving.lifecycle import activate_version, roll_back
from app.store.versions import read_pointers, read_version, read_versions, rollback_target

router = APIRouter(tags=["Models"])


class Rollback(Document):
    version: Id | None = Field(
        None, description="The `rollback_target` that you saw. If it has changed, a 409."
    )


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
    versions = [version.document() for version in await shop.read(read_versions, shop.database, model)]
    return reply(
        {"versions": versions, "rollback_target": await shop.read(rollback_target, shop.database, model)}
    )


@router.get("/models/{model}/versions/{version}/report", response_class=HTMLResponse)
async def get_report(request: Request, model: ModelName, version: Id) -> Response:
    """The version's verdict, figures and charts, as one HTML file that needs nothing else."""
    shop = service(request)
    found = await shop.read(read_version, shop.database, model, version)
    report = await shop.read(shop.artifacts.report, found.model, found.version)
    return HTMLResponse(report, headers=page_headers(FRAME_POLICY))


@router.post("/models/{model}/versions/{version}/activate", response_model=Version)
async def activate(request: Request, model: ModelName, version: Id) -> Response:
    """Checks that the version loads, then switches every replica to it."""
    shop = service(request)
    activated = await shop.write(activate_version, shop.database, shop.artifacts, model, version)
    await shop.read(shop.registry.refresh)
    return reply(activated.document())


@router.post("/models/{model}/rollback", response_model=Version)
async def rollback(request: Request, model: ModelName, wanted: Rollback | None = None) -> Response:
    """Activate the version that was active before this one. A second rollback goes further back."""
    shop = service(request)
    restored = await shop.write(
        roll_back, shop.database, shop.artifacts, model, wanted.version if wanted else None
    )
    await shop.read(shop.registry.refresh)
    return reply(restored.document())
