"""Finds each request's route, and gives it an id, a line in the log and a place in the metrics."""

import logging
import os
import re
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.problems import problem_response
from app.api.routing import RouteTable
from app.serving.logs import Log, request_id

_USABLE_ID = re.compile(rb"[\w.:-]{1,64}")
_ROUTINE = frozenset(["GET /health", "GET /ready", "GET /metrics"])
log = logging.getLogger("pannier")


class RequestLogMiddleware:
    def __init__(self, app: ASGIApp, routes: RouteTable) -> None:
        self._app, self._routes, self._log = app, routes, Log()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, state, status = perf_counter(), scope["state"], 0
        headers = state["headers"] = dict(scope["headers"])
        state["route"] = self._routes.find(scope["method"], scope["path"])
        route = state["route"].name
        given = headers.get(b"x-request-id")
        name = given.decode() if given and _USABLE_ID.fullmatch(given) else os.urandom(8).hex()
        request_id.set(name)

        async def answer(message: Message) -> None:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", name.encode())]
            await send(message)

        try:
            await self._app(scope, receive, answer)
        except Exception:
            log.exception("%s failed", route)
            if not status:
                detail = f"Pannier failed through a fault of its own. Its log has the details under {name}."
                await problem_response(500, detail)(scope, receive, answer)
        seconds = perf_counter() - start
        state["service"].metrics.request(route, status, seconds)
        if status != 200 or route not in _ROUTINE:
            fields = {"status": status, "ms": round(seconds * 1000, 2), "request_id": name}
            self._log.write("error" if status >= 500 else "info", route, fields)
        return None
