"""The console's files. They hold no data: the page asks the public routes, with the user's key."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from app.api.pages import CONSOLE, CONSOLE_POLICY, FRAME_POLICY, page_headers

OPEN_PAGES = ("/", "/console/{path}")


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        policy = FRAME_POLICY if Path(path).name == "frame.html" else CONSOLE_POLICY
        response.headers.update(page_headers(policy))
        return response


def add_console(api: FastAPI) -> None:
    # Windows may say otherwise, and browsers then refuse modules.
    mimetypes.add_type("text/javascript", ".js")
    files = _Files(directory=CONSOLE)

    async def page(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)

    api.add_route("/", page, include_in_schema=False)
    api.mount("/console", files)
