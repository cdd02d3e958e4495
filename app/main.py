"""The application factory."""

import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

import torch
from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from app.api import (
    browse,
    downloads,
    health,
    imports,
    items,
    jobs,
    models,
    problems,
    propensity,
    recommend,
    shoppers,
    synthetic,
    transactions,
)
from app.api.console import add_console
from app.api.guard import Guard
from app.api.observer import Observer
from app.api.shortcut import Shortcut
from app.logs import start_logging
from app.serving.service import Service
from app.settings import Settings, load_settings

_DESCRIPTION = """What is missing from this cart, how likely this shopper is to buy, and synthetic baskets.

The examples fit the simulated shop of `pannier demo`. Errors are RFC 9457 problem documents."""


def create_app() -> ASGIApp:
    """Every request passes these layers, so they sit outside FastAPI's own, which the shortcut skips."""
    settings = load_settings()
    start_logging()
    app: ASGIApp = Guard(Shortcut(create_api(settings), [recommend.router, propensity.router]))
    if settings.cors_origins:
        app = CORSMiddleware(app, settings.cors_origins, allow_methods=["*"], allow_headers=["*"])
    return Observer(app)


def create_api(settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Service]]:
        # A request's matrices are too small to share out; more cores are used through more workers.
        torch.set_num_threads(1)
        service = Service(settings)
        try:
            service.start()
            gc.freeze()  # or each full collection would pause every request to walk the libraries
            gc.set_threshold(2_000)  # above one batch's objects, and soon enough for failed requests' bodies
            yield {"service": service}
        finally:
            service.stop()

    api = FastAPIOffline(
        title="Pannier",
        version=version("pannier"),
        description=_DESCRIPTION,
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
        responses=problems.RESPONSES,
        generate_unique_id_function=lambda route: route.name,
    )
    for resource in (recommend, propensity, synthetic, transactions, shoppers, items, models, jobs, health):
        api.include_router(resource.router)
    for resource in (browse, imports, downloads):
        api.include_router(resource.router)
    add_console(api)
    _document_keys(api)
    problems.handle_failures(api)
    return api


def _document_keys(api: FastAPI) -> None:
    """The guard checks keys before any route, so FastAPI does not know of them."""
    describe = api.openapi

    def with_keys() -> dict[str, Any]:
        document = describe()
        document["components"]["securitySchemes"] = {
            "key": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
            "bearer": {"type": "http", "scheme": "bearer"},
        }
        document["security"] = [{"key": []}, {"bearer": []}, {}]
        return document

    api.openapi = with_keys  # type: ignore[method-assign]
