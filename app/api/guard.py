"""Who may call, and how much they may send. Plain ASGI, since every request passes here."""

import re

from fastapi import Response
from starlette import types
from starlette.exceptions import HTTPException

from app.api.access import PUBLIC_BODY, ROUTES, Access
from app.api.problems import refusal
from app.serving.keyring import Keyring, Scope

_LOOPBACK = re.compile(rb"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_FORWARDING = frozenset(b"forwarded via x-forwarded-for x-forwarded-host x-forwarded-proto x-real-ip".split())
_ADMIN_ONLY = Access(Scope.admin)


class Guard:
    def __init__(self, app: types.ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: types.Scope, receive: types.Receive, send: types.Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        state = scope["state"]
        headers, keyring = state["headers"], state["service"].keyring
        needed, largest = ROUTES.get(state["route"], _ADMIN_ONLY)
        granted = _by_key(keyring, headers, needed) if keyring.required else _by_place(scope, headers)
        if isinstance(granted, Response):
            return await granted(scope, receive, send)
        state["scope"] = granted
        if granted == Scope.public:
            largest = min(largest, PUBLIC_BODY)
        if int(headers.get(b"content-length", 0)) > largest:
            return await refusal(413, _too_large(largest))(scope, receive, send)
        return await self._app(
            scope, _counted(receive, largest) if b"transfer-encoding" in headers else receive, send
        )


def _by_key(keyring: Keyring, headers: dict[bytes, bytes], needed: Scope) -> Scope | Response:
    if needed == Scope.open:
        return needed
    scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
    secret = headers.get(b"x-api-key") or (token.strip() if scheme.lower() == b"bearer" else b"")
    if not (caller := keyring.find(secret)):
        cause = "This key is unknown or revoked." if secret else "This server needs a key."
        return refusal(
            401,
            f"{cause} Send a valid one in X-API-Key or as a Bearer token.",
            {"WWW-Authenticate": "Bearer"},
        )
    if caller.scope < needed:
        return refusal(403, f"This key's scope is {caller.scope.name}. Use one with scope {needed.name}.")
    if not caller.within_rate():
        return refusal(
            429, f"This key may send {caller.rate} requests a second. Create one with a higher --rate."
        )
    return caller.scope


def _by_place(scope: types.Scope, headers: dict[bytes, bytes]) -> Scope | Response:
    """Listening on loopback is not enough: a web page, a rebound DNS name or a proxy can all reach it."""
    host, origin = headers.get(b"host", b"localhost"), headers.get(b"origin")
    if not (scope["client"] or [""])[0].startswith(("127.", "::1", "::ffff:127.")):
        cause = "comes from another machine"
    elif not _LOOPBACK.fullmatch(host):
        cause = "was sent to another host name"
    elif origin and origin != b"http://" + host:
        cause = "comes from a web page elsewhere"
    elif not _FORWARDING.isdisjoint(headers):
        cause = "came through a proxy"
    else:
        return Scope.admin
    return refusal(
        403,
        f"With no key, Pannier answers only its own machine, and this request {cause}. "
        "Run `pannier keys create`, or set PANNIER_API_KEY.",
    )


def _too_large(largest: int) -> str:
    return f"The body exceeds {largest >> 10:,} KiB, the most for this route and key. Send it in parts."


def _counted(receive: types.Receive, largest: int) -> types.Receive:
    """A chunked body declares no length."""
    size = 0

    async def next_message() -> types.Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > largest:
            raise HTTPException(413, _too_large(largest))
        return message

    return next_message
