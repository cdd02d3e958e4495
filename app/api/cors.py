"""Which pages of other origins may call: those that the settings list, or else any, on the public routes."""

from collections.abc import Sequence

from starlette import types
from starlette.middleware.cors import CORSMiddleware

from app.api.routing import Route, RouteTable, Scope

_PREFLIGHT_SECONDS = 7_200
"""The longest that Chromium keeps one."""


class CrossOriginMiddleware:
    def __init__(self, app: types.ASGIApp, routes: RouteTable, origins: Sequence[str]) -> None:
        self._app, self._routes, self._listed = app, routes, bool(origins)
        self._with_cors = CORSMiddleware(
            app,
            origins or ["*"],
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["X-Request-ID", "Retry-After"],
            max_age=_PREFLIGHT_SECONDS,
        )

    async def __call__(self, scope: types.Scope, receive: types.Receive, send: types.Send) -> None:
        from_page = scope["type"] == "http" and b"origin" in scope["state"]["headers"]
        app = self._with_cors if from_page and (self._listed or self._is_public(scope)) else self._app
        await app(scope, receive, send)

    def _is_public(self, scope: types.Scope) -> bool:
        """The key guards such a route. With no keys, only the refusal of other origins does."""
        state = scope["state"]
        route: Route = state["route"]
        if scope["method"] == "OPTIONS":
            method = state["headers"].get(b"access-control-request-method", b"")
            route = self._routes.find(method.decode("latin-1"), scope["path"])
        return route.access.scope == Scope.public and state["service"].keys.required
