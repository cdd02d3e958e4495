"""Takes a valid request for a route that is declared `fast` straight to its endpoint.

FastAPI's routing and dependency solving cost a quarter of such a request. Any other goes through them,
so every refusal of a body is worded in one place.
"""

from typing import get_type_hints

import orjson
from fastapi import Request, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.problems import response_of
from app.api.routing import RouteTable
from app.core.errors import PannierError


class FastPathMiddleware:
    def __init__(self, app: ASGIApp, routes: RouteTable) -> None:
        self._app, self._routes = app, {}
        for name, access, definition in routes.routes.values():
            if access.fast and definition:
                hints = list(get_type_hints(definition.endpoint).values())
                if definition.dependant.dependencies or len(hints) != 3 or hints[::2] != [Request, Response]:
                    raise TypeError(f"{name} is fast, so it may take only a request and a body.")
                self._routes[name] = definition.endpoint, hints[1].model_validate

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        state = scope["state"]
        is_fast = scope["type"] == "http" and state["route"].name in self._routes
        if not (is_fast and _is_plain(state["headers"])):
            return await self._app(scope, receive, send)
        endpoint, validate = self._routes[state["route"].name]
        first = await receive()
        try:
            body = None if first.get("more_body") else validate(orjson.loads(first.get("body", b"")))
        except ValueError:
            body = None
        if body is None:
            return await self._app(scope, _replaying(first, receive), send)
        try:
            response = await endpoint(Request(scope), body)
        except PannierError as error:
            response = response_of(error)
        await response(scope, receive, send)
        return None


def _is_plain(headers: dict[bytes, bytes]) -> bool:
    return headers.get(b"content-type") == b"application/json" and b"transfer-encoding" not in headers


def _replaying(first: Message, receive: Receive) -> Receive:
    unread = [first]

    async def next_message() -> Message:
        return unread.pop() if unread else await receive()

    return next_message
