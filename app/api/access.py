"""The scope and the largest body of every route. A route that is not listed needs an admin key."""

import re
from typing import NamedTuple

from app.serving.keyring import Scope

_KIB, _MIB = 2**10, 2**20
PUBLIC_BODY = 128 * _KIB
"""The most that a public key may send, since anyone can read such a key off a page."""


class Access(NamedTuple):
    scope: Scope
    largest_body: int = 64 * _KIB


ROUTES = {
    "GET /": Access(Scope.open),
    "GET /console/{path}": Access(Scope.open),
    "GET /docs": Access(Scope.open),
    "GET /docs/oauth2-redirect": Access(Scope.open),
    "GET /openapi.json": Access(Scope.open),
    "GET /static-offline-docs/{path}": Access(Scope.open),
    "GET /health": Access(Scope.open),
    "GET /ready": Access(Scope.open),
    "POST /recommend": Access(Scope.public, _MIB),
    "POST /recommend/batch": Access(Scope.read, 8 * _MIB),
    "POST /propensity": Access(Scope.read, _MIB),
    "POST /propensity/batch": Access(Scope.read, 8 * _MIB),
    "POST /synthetic-baskets": Access(Scope.read),
    "POST /synthetic-baskets/csv": Access(Scope.read),
    "GET /basket-profile": Access(Scope.read),
    "GET /campaign-list": Access(Scope.read),
    "GET /status": Access(Scope.read),
    "GET /transactions/{transaction_id}": Access(Scope.read),
    "GET /shoppers": Access(Scope.read),
    "GET /shoppers/{shopper_id}": Access(Scope.read),
    "GET /items": Access(Scope.read),
    "POST /items/lookup": Access(Scope.read, _MIB),
    "GET /models": Access(Scope.read),
    "GET /models/{model}/versions": Access(Scope.read),
    "GET /models/{model}/versions/{version}/report": Access(Scope.read),
    "GET /training-jobs": Access(Scope.read),
    "GET /training-jobs/{job_id}": Access(Scope.read),
    "GET /imports": Access(Scope.read),
    "GET /metrics": Access(Scope.read),
    "POST /transactions": Access(Scope.write, 8 * _MIB),
    "POST /imports": Access(Scope.write, 256 * _MIB),
    "POST /imports/{import_id}/undo": Access(Scope.write),
    "DELETE /items/{item}": Access(Scope.write),
    "DELETE /transactions/{transaction_id}": Access(Scope.write),
    "PATCH /items": Access(Scope.write, 8 * _MIB),
    "DELETE /shoppers/{shopper_id}": Access(Scope.admin),
    "POST /models/{model}/versions/{version}/activate": Access(Scope.admin),
    "POST /models/{model}/rollback": Access(Scope.admin),
    "POST /training-jobs": Access(Scope.admin),
}
UNLISTED = "other"
# A parameter at the end may hold slashes, as ids and file paths do.
_PATTERNS = [
    (re.compile(re.sub(r"{\w+}", "[^/]+", re.sub(r"{\w+}$", ".*", route)), re.DOTALL), route)
    for route in ROUTES
    if "{" in route
]


def route_of(method: str, path: str) -> str:
    """The route's name with its parameters left as names, so that it is safe to log."""
    request = f"{'GET' if method == 'HEAD' else method} {path}"
    if request in ROUTES:
        return request
    return next((route for pattern, route in _PATTERNS if pattern.fullmatch(request)), UNLISTED)
