"""A route declares who may call it and how much they may send. The middleware looks that up here."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

from fastapi import APIRouter
from fastapi.routing import APIRoute

from app.serving.keys import Scope

__all__ = ["KIB", "MIB", "Route", "RouteTable", "Scope", "access"]
KIB, MIB = 2**10, 2**20
_Endpoint = TypeVar("_Endpoint", bound=Callable[..., Any])


class Access(NamedTuple):
    scope: Scope = Scope.admin
    max_body: int = 64 * KIB
    fast: bool = False
    signed: bool = False


class Route(NamedTuple):
    name: str
    """Its method and path, with parameters left as names, so that it is safe to log."""
    access: Access = Access()
    definition: APIRoute | None = None


def access(
    scope: Scope, max_body: int = 64 * KIB, *, fast: bool = False, signed: bool = False
) -> Callable[[_Endpoint], _Endpoint]:
    """A route without this needs an admin key. A `fast` one takes the path of `fast_path.py`.

    A `signed` one checks a signature itself, so it is reached from anywhere even while there are no keys.
    """

    def declare(endpoint: _Endpoint) -> _Endpoint:
        vars(endpoint)["access"] = Access(scope, max_body, fast, signed)
        return endpoint

    return declare


class RouteTable:
    def __init__(self, routers: Iterable[APIRouter], open_pages: Iterable[str]) -> None:
        routes = [Route(f"GET {path}", Access(Scope.open)) for path in open_pages]
        for route in (route for router in routers for route in router.routes if isinstance(route, APIRoute)):
            declared = vars(route.endpoint).get("access", Access())
            for method in route.methods or ():
                routes.append(Route(f"{method} {route.path_format}", declared, route))
        self.routes = {route.name: route for route in routes}
        self._patterns = [(_pattern(route.name), route) for route in routes if "{" in route.name]

    def find(self, method: str, path: str) -> Route:
        request = f"{'GET' if method == 'HEAD' else method} {path}"
        matches = (route for pattern, route in self._patterns if pattern.fullmatch(request))
        return self.routes.get(request) or next(matches, Route("other"))


def _pattern(name: str) -> re.Pattern[str]:
    """A parameter at the end may hold slashes, as ids and file paths do."""
    return re.compile(re.sub(r"{\w+}", "[^/]+", re.sub(r"{\w+}$", ".*", name)), re.DOTALL)
