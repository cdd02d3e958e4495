"""Models, their versions, and which one is active."""

from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse
from pydantic import Field

from app.api.common import ServiceDep, reply
from app.api.pages import FRAME_POLICY, page_headers
from app.api.routing import Scope, access
from app.api.schemas import Models, Version, Versions
from app.database.versions import read_pointers, read_version, rollback_target
from app.serving.fields import Id, Name, StrictModel
from app.serving.versions import activate_version, describe_versions, roll_back

router = APIRouter(tags=["Models"])


class RollbackRequest(StrictModel):
    version: Id | None = Field(
        None, description="The `rollback_target` that you saw. If it has changed, a 409."
    )


@router.get("/models", response_model=Models)
@access(Scope.read)
async def get_models(shop: ServiceDep) -> Response:
    """Each model with its active version's held-out metrics, and for propensity its segments."""
    pointers = await shop.read(read_pointers, shop.database)
    active = {v["model"]: v for v in await shop.read(describe_versions, shop, only_active=True)}
    snapshot = shop.registry.snapshot
    models: list[dict[str, Any]] = [
        {
            "model": name,
            "kind": pointer.kind,
            "active_version": pointer.active_version,
            "serving_version": snapshot.models[name].version if name in snapshot.models else None,
            "error": snapshot.failures[name].cause if name in snapshot.failures else None,
            "active": active.get(name),
        }
        for name, pointer in pointers.items()
    ]
    return reply({"models": models})


@router.get("/models/{model}/versions", response_model=Versions)
@access(Scope.read)
async def get_versions(shop: ServiceDep, model: Name) -> Response:
    """Newest first."""
    versions = await shop.read(describe_versions, shop, model)
    target = await shop.read(rollback_target, shop.database, model)
    return reply({"versions": versions, "rollback_target": target})


@router.get("/models/{model}/versions/{version}/report", response_class=HTMLResponse)
@access(Scope.read)
async def get_report(shop: ServiceDep, model: Name, version: Id) -> Response:
    """The version's verdict, figures and charts, as one HTML file that needs nothing else."""
    found = await shop.read(read_version, shop.database, model, version)
    report = await shop.read(shop.artifacts.report, found.model, found.version)
    return HTMLResponse(report, headers=page_headers(FRAME_POLICY))


@router.post("/models/{model}/versions/{version}/activate", response_model=Version)
@access(Scope.admin)
async def activate(shop: ServiceDep, model: Name, version: Id) -> Response:
    """Checks that the version loads, then switches every replica to it."""
    return reply(await shop.write_and_reload(activate_version, shop, model, version))


@router.post("/models/{model}/rollback", response_model=Version)
@access(Scope.admin)
async def rollback(shop: ServiceDep, model: Name, wanted: RollbackRequest | None = None) -> Response:
    """Activate the version that was active before this one. A second rollback goes further back."""
    return reply(await shop.write_and_reload(roll_back, shop, model, wanted.version if wanted else None))
