"""The application factory."""

import gc
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

import torch
from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from app.api import problems
from app.api.auth import AuthMiddleware
from app.api.console import OPEN_PAGES, add_console
from app.api.cors import CrossOriginMiddleware
from app.api.fast_path import FastPathMiddleware
from app.api.request_log import RequestLogMiddleware
from app.api.routers import ROUTERS
from app.api.routing import RouteTable
from app.core.settings import Settings, load_settings
from app.serving.kinds import ServingSpec
from app.serving.logs import start_logging
from app.serving.service import Service

_DESCRIPTION = """What is missing from this cart, how likely this shopper is to buy, and synthetic baskets.

The examples fit the simulated shop of `pannier demo`. Errors are RFC 9457 problem documents."""
_DOCS_PAGES = ("/docs", "/docs/oauth2-redirect", "/openapi.json", "/static-offline-docs/{path}")


def create_app(kinds: Mapping[str, ServingSpec]) -> ASGIApp:
    """Every request passes these layers, so they sit outside FastAPI's own, which the fast path skips."""
    settings = load_settings()
    start_logging()
    routes = RouteTable(ROUTERS, [*OPEN_PAGES, *_DOCS_PAGES])
    app: ASGIApp = AuthMiddleware(FastPathMiddleware(create_api(settings, kinds), routes))
    return RequestLogMiddleware(CrossOriginMiddleware(app, routes, settings.cors_origins), routes)


def create_api(settings: Settings, kinds: Mapping[str, ServingSpec]) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Service]]:
        # A request's matrices are too small to share out; more cores are used through more workers.
        torch.set_num_threads(1)
        service = Service(settings, kinds)
        with service.running():
            gc.freeze()  # or each full collection would pause every request to walk the libraries
            gc.set_threshold(2_000)  # above one batch's objects, and soon enough for failed requests' bodies
            yield {"service": service}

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
    for router in ROUTERS:
        api.include_router(router)
    add_console(api)
    _document_keys(api)
    problems.handle_failures(api)
    return api


def _document_keys(api: FastAPI) -> None:
    """`AuthMiddleware` checks keys before any route, so FastAPI does not know of them."""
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
