"""Every failure as an RFC 9457 problem document."""

import json
import re
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from app.core import errors
from app.core.errors import OPTION, PannierError, describe_errors

MEDIA_TYPE = "application/problem+json"
_STATUS = {
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.Busy: 429,
    errors.Unavailable: 503,
}
_PARAMETERS = {f"{first}_first": f"date_order={first}" for first in ("day", "month", "year")}
_PARAMETERS |= {name: f"{name}=true" for name in ("replace", "verbatim_ids", "allow_synthetic")}
_PARAMETERS["rejects"] = "skip_bad_rows=true"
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


_CONTENT = {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}
RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "The request is refused; `detail` says why", "content": _CONTENT},
    "503": {"description": "Not available at the moment", "content": _CONTENT},
}


def problem(status: int, detail: str) -> dict[str, Any]:
    # A detail may quote a request's text, which need not be valid Unicode.
    detail = detail.encode(errors="backslashreplace").decode()
    return {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}


def for_api(message: str) -> str:
    """With each option that the message marks as the parameter that stands for it."""

    def parameter(option: re.Match[str]) -> str:
        name = option[1].replace("-", "_")
        value = (option[2] or "").strip(" '")
        return f"`{_PARAMETERS.get(name) or (f'{name}={value}' if value else name)}`"

    return OPTION.sub(parameter, message)


def problem_of(error: PannierError) -> dict[str, Any]:
    status = next((code for kind, code in _STATUS.items() if isinstance(error, kind)), 422)
    return problem(status, for_api(error.message))


def problem_response(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    retry = {"Retry-After": "1"} if status in (429, 503) else {}
    return Response(json.dumps(problem(status, detail)), status, retry | dict(headers or {}), MEDIA_TYPE)


def response_of(error: PannierError) -> Response:
    document = problem_of(error)
    return problem_response(document["status"], document["detail"])


def handle_failures(api: FastAPI) -> None:
    for kind in (Exception, PannierError, RequestValidationError, HTTPException):
        api.add_exception_handler(kind, _handle)


async def _handle(_: Request, error: Exception) -> Response:
    if isinstance(error, PannierError):
        return response_of(error)
    if isinstance(error, RequestValidationError):
        return problem_response(*_invalid_request(error))
    if isinstance(error, HTTPException):
        detail = _ROUTING.get(error.status_code, error.detail)
        return problem_response(error.status_code, detail, error.headers)
    raise error  # for `RequestLogMiddleware` to answer, in place of Starlette's plain text


def _invalid_request(error: RequestValidationError) -> tuple[int, str]:
    if isinstance(error.body, bytes):
        return 415, "The body must be JSON. Send it with Content-Type: application/json."
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return 400, f"The body is not JSON: {first['ctx']['error']} at character {first['loc'][1]}."
    if tuple(first["loc"]) == ("body",) and not isinstance(error.body, dict):
        return 422, "The body must be a JSON object. /docs has examples."
    return 422, describe_errors(error.errors())
