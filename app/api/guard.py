"""Who may call, and how much they may send. Plain ASGI, since every request passes here."""

import hmac
import re

from fastapi import Response
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.problems import refusal

LARGEST_BODY = 16 * 2**20
_TOO_LARGE = f"The body exceeds {LARGEST_BODY >> 20} MiB. Send it in parts, or use `pannier import`."
_OPEN = re.compile(r"/(health|ready|docs|openapi\.json|static-offline-docs/.*)?")
_LOOPBACK = re.compile(rb"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_FORWARDING = frozenset(
    [b"forwarded", b"via", b"x-forwarded-for", b"x-forwarded-host", b"x-forwarded-proto", b"x-real-ip"]
)


class Guard:
    def __init__(self, app: ASGIApp, key: str | None) -> None:
        self._app = app
        self._key = key.encode() if key else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            headers = dict(scope["headers"])
            refused = (
                self._check_key(self._key, scope["path"], headers)
                if self._key
                else self._check_local(headers)
            )
            if not refused and int(headers.get(b"content-length", 0)) > LARGEST_BODY:
                refused = refusal(413, _TOO_LARGE)
            if refused:
                return await refused(scope, receive, send)
            if b"transfer-encoding" in headers:
                receive = _counted(receive)
        return await self._app(scope, receive, send)

    @staticmethod
    def _check_key(key: bytes, path: str, headers: dict[bytes, bytes]) -> Response | None:
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        given = headers.get(b"x-api-key") or (token.strip() if scheme.lower() == b"bearer" else b"")
        if hmac.compare_digest(given, key) or _OPEN.fullmatch(path):
            return None
        detail = "This key is not known." if given else "This server needs a key."
        return refusal(
            401, f"{detail} Send one in X-API-Key or as a Bearer token.", {"WWW-Authenticate": "Bearer"}
        )

    def _check_local(self, headers: dict[bytes, bytes]) -> Response | None:
        """Loopback alone is no protection: a web page, a rebound DNS name or a proxy can all reach it."""
        host, origin = headers.get(b"host", b"localhost"), headers.get(b"origin")
        if not _LOOPBACK.fullmatch(host):
            cause = "was sent to another host name"
        elif origin and origin != b"http://" + host:
            cause = "comes from a web page elsewhere"
        elif not _FORWARDING.isdisjoint(headers):
            cause = "came through a proxy"
        else:
            return None
        return refusal(
            403,
            f"With no key, Pannier answers only its own machine, and this request {cause}. "
            "Set PANNIER_API_KEY.",
        )


def _counted(receive: Receive) -> Receive:
    """A chunked body declares no length."""
    size = 0

    async def next_message() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > LARGEST_BODY:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return next_message
