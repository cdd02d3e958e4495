"""Every failure as an RFC 9457 problem document."""

import json
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from app.errors import BadInput, Busy, Conflict, NotFound, PannierError, Unavailable, describe_faults

MEDIA_TYPE = "application/problem+json"
_STATUS = {BadInput: 422, NotFound: 404, Conflict: 409, Busy: 429, Unavailable: 503}
_ROUTING = {
    400: "The body is not readable JSON. Send UTF-8, nested no deeper than the examples in /docs.",
    404: "There is no such route. /docs lists them.",
    405: "This route takes another method. /docs lists them.",
}


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


RESPONSES: dict[int | str, dict[str, Any]] = {
    span: {"description": text, "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}}
    for span, text in (
        ("4XX", "The request is refused; `detail` says why"),
        ("503", "Not available at the moment"),
    )
}


def problem(status: int, detail: str) -> dict[str, Any]:
    # A detail may quote a request's text, which need not be valid Unicode.
    detail = detail.encode(errors="backslashreplace").decode()
    return {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}


def problem_of(error: PannierError) -> dict[str, Any]:
    return problem(next((code for kind, code in _STATUS.items() if isinstance(error, kind)), 422), str(error))


def refusal(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    retry = {"Retry-After": "1"} if status in (429, 503) else {}
    return Response(json.dumps(problem(status, detail)), status, retry | dict(headers or {}), MEDIA_TYPE)


def refusal_of(error: PannierError) -> Response:
    document = problem_of(error)
    return refusal(document["status"], document["detail"])


def handle_failures(api: FastAPI) -> None:
    @api.exception_handler(Exception)
    async def failed(_: Request, error: Exception) -> Response:
        raise error  # for the observer to answer, in place of Starlette's plain text

    @api.exception_handler(PannierError)
    async def refused(_: Request, error: PannierError) -> Response:
        return refusal_of(error)

    @api.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        if isinstance(error.body, bytes):
            return refusal(415, "The body must be JSON. Send it with Content-Type: application/json.")
        first = error.errors()[0]
        if first["type"] == "json_invalid":
            return refusal(
                400, f"The body is not JSON: {first['ctx']['error']} at character {first['loc'][1]}."
            )
        if tuple(first["loc"]) == ("body",) and not isinstance(error.body, dict):
            return refusal(422, "The body must be a JSON object. /docs has examples.")
        return refusal(422, describe_faults(error.errors()))

    @api.exception_handler(HTTPException)
    async def misrouted(_: Request, error: HTTPException) -> Response:
        return refusal(error.status_code, _ROUTING.get(error.status_code, error.detail), error.headers)
