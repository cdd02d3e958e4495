"""Who may call, and how much they may send. Plain ASGI, since every request passes here."""

import re

from starlette import types
from starlette.exceptions import HTTPException

from app.api.problems import problem_response
from app.api.routing import KIB
from app.serving.keys import Caller, KeyCache, Scope

_LOOPBACK = re.compile(rb"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_FORWARDING = frozenset(b"forwarded via x-forwarded-for x-forwarded-host x-forwarded-proto x-real-ip".split())
_MAX_PUBLIC_BODY = 128 * KIB
"""Anyone can read a public key off a page."""
_ANYONE, _OWN_MACHINE = Caller(Scope.open), Caller(Scope.admin)


class AuthMiddleware:
    def __init__(self, app: types.ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: types.Scope, receive: types.Receive, send: types.Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        state = scope["state"]
        headers = state["headers"]
        keys = state["service"].keys
        needed, max_body, _, signed = state["route"].access
        try:
            by_key = keys.required or signed
            caller = _by_key(keys, headers, needed) if by_key else _without_key(scope, headers)
            max_body = min(max_body, _MAX_PUBLIC_BODY) if caller.scope == Scope.public else max_body
            if int(headers.get(b"content-length", 0)) > max_body:
                raise _too_large(max_body)
        except HTTPException as refusal:
            response = problem_response(refusal.status_code, refusal.detail, refusal.headers)
            return await response(scope, receive, send)
        state["caller"] = caller
        if b"transfer-encoding" in headers:
            receive = _counted(receive, max_body)
        return await self._app(scope, receive, send)


def _by_key(keys: KeyCache, headers: dict[bytes, bytes], needed: Scope) -> Caller:
    if needed == Scope.open:
        return _ANYONE
    scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
    secret = headers.get(b"x-api-key") or (token.strip() if scheme.lower() == b"bearer" else b"")
    if not (caller := keys.find(secret)):
        cause = "This key is unknown or revoked." if secret else "This server needs a key."
        detail = f"{cause} Send a valid one in X-API-Key or as a Bearer token."
        raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
    if caller.scope < needed:
        raise HTTPException(
            403, f"This key's scope is {caller.scope.name}. Use one with scope {needed.name}."
        )
    if not caller.within_rate():
        detail = f"This key may send {caller.rate} requests a second. Create one with a higher --rate."
        raise HTTPException(429, detail)
    return caller


def _without_key(scope: types.Scope, headers: dict[bytes, bytes]) -> Caller:
    """Listening on loopback is not enough: a web page, a rebound DNS name or a proxy can all reach it."""
    host = headers.get(b"host", b"localhost")
    origin = headers.get(b"origin")
    if not (scope["client"] or [""])[0].startswith(("127.", "::1", "::ffff:127.")):
        cause = "comes from another machine"
    elif not _LOOPBACK.fullmatch(host):
        cause = "was sent to another host name"
    elif origin and origin != b"http://" + host:
        cause = "comes from a web page elsewhere"
    elif not _FORWARDING.isdisjoint(headers):
        cause = "came through a proxy"
    else:
        return _OWN_MACHINE
    raise HTTPException(
        403,
        f"With no key, Pannier answers only its own machine, and this request {cause}. "
        "Run `pannier keys create`, or set PANNIER_API_KEY.",
    )


def _too_large(max_body: int) -> HTTPException:
    detail = f"The body exceeds {max_body >> 10:,} KiB, the most for this route and key. Send it in parts."
    return HTTPException(413, detail)


def _counted(receive: types.Receive, max_body: int) -> types.Receive:
    """A chunked body declares no length."""
    size = 0

    async def next_message() -> types.Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > max_body:
            raise _too_large(max_body)
        return message

    return next_message
