"""Takes a valid request for a busy route straight to its endpoint.

FastAPI's routing and dependency solving cost a quarter of such a request. Any other goes through them,
so every refusal of a body is worded in one place.
"""

from collections.abc import Sequence
from typing import get_type_hints

import orjson
from fastapi import APIRouter, Request
from fastapi.routing import APIRoute
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.problems import refusal_of
from app.errors import PannierError


class Shortcut:
    def __init__(self, app: ASGIApp, routers: Sequence[APIRouter]) -> None:
        """Each endpoint of these routers must take the request and one body, and return a response."""
        self._app, self._routes = app, {}
        for route in (route for router in routers for route in router.routes):
            assert isinstance(route, APIRoute)
            _, body, _ = get_type_hints(route.endpoint).values()
            self._routes[f"POST {route.path}"] = route.endpoint, body.model_validate

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        state = scope["state"]
        if not (scope["type"] == "http" and state["route"] in self._routes and _is_plain(state["headers"])):
            return await self._app(scope, receive, send)
        endpoint, validate = self._routes[state["route"]]
        first = await receive()
        try:
            body = None if first.get("more_body") else validate(orjson.loads(first.get("body", b"")))
        except ValueError:
            body = None
        if body is None:
            return await self._app(scope, _again(first, receive), send)
        try:
            response = await endpoint(Request(scope), body)
        except PannierError as error:
            response = refusal_of(error)
        await response(scope, receive, send)
        return None


def _is_plain(headers: dict[bytes, bytes]) -> bool:
    return headers.get(b"content-type") == b"application/json" and b"transfer-encoding" not in headers


def _again(first: Message, receive: Receive) -> Receive:
    unread = [first]

    async def next_message() -> Message:
        return unread.pop() if unread else await receive()

    return next_message
