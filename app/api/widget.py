"""The storefront widget's script. It holds no data: the element asks the public routes."""

from hashlib import sha256
from pathlib import Path

from fastapi import APIRouter, Request, Response

from app.api.routing import Scope, access

router = APIRouter(tags=["Storefront"])
_SCRIPT = (Path(__file__).parents[1] / "widget" / "widget.js").read_bytes()
_HEADERS = {
    "ETag": f'"{sha256(_SCRIPT).hexdigest()[:32]}"',  # of the content, so that replicas agree
    "Cache-Control": "public, max-age=600, must-revalidate",  # its address stays the same after an upgrade
    "Cross-Origin-Resource-Policy": "cross-origin",
    "X-Content-Type-Options": "nosniff",
}


class _JavaScript(Response):
    media_type = "text/javascript"


@router.get("/widget.js", response_class=_JavaScript)
@access(Scope.open)
async def widget_script(request: Request) -> Response:
    """Defines the element `<pannier-recommendations>`, for a script tag on any page."""
    # The header may list several tags, and a proxy that compresses marks them as weak.
    if _HEADERS["ETag"] in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=_HEADERS)
    return _JavaScript(_SCRIPT, headers=_HEADERS)
