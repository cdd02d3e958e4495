"""What the routers share."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

import orjson
from fastapi import Body, Depends, Request, Response
from fastapi.openapi.models import Example
from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from app.api.problems import problem_of
from app.core.errors import BadInput, PannierError, describe_errors
from app.core.scratch import scratch_folder
from app.serving.fields import StrictModel
from app.serving.service import Service

Entry = TypeVar("Entry", bound=StrictModel)


def service(request: Request) -> Service:
    found: Service = request.scope["state"]["service"]
    return found


async def _service(request: Request) -> Service:  # async, or FastAPI would call it in a thread
    return service(request)


async def _temp_folder() -> AsyncIterator[Path]:
    with scratch_folder() as folder:
        yield folder


ServiceDep = Annotated[Service, Depends(_service)]
TempFolder = Annotated[Path, Depends(_temp_folder)]
"""A private folder that lasts until the reply has been sent."""


class Csv(Response):
    media_type = "text/csv"


def reply(document: object, status: int = 200) -> Response:
    """Skips FastAPI's second validation; a test holds replies to their declared schemas."""
    return Response(orjson.dumps(document), status, media_type="application/json")


def examples(**bodies: dict[str, Any]) -> Any:
    shown = {name: Example(summary=name.replace("_", " "), value=body) for name, body in bodies.items()}
    return Body(openapi_examples=shown)


def _or_refusal(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError as invalid:
        return BadInput(describe_errors(invalid.errors()))


class Batch(StrictModel, Generic[Entry]):
    requests: list[Annotated[Entry, WrapValidator(_or_refusal)]] = Field(max_length=1_000)


async def reply_to_batch(
    batch: Batch[Entry], answer: Callable[[list[Entry]], Awaitable[Sequence[dict[str, Any] | PannierError]]]
) -> Response:
    """An entry that is refused, by its schema or by the model, does not fail the others."""
    entries: Sequence[Entry | PannierError] = batch.requests
    answers = iter(await answer([entry for entry in entries if not isinstance(entry, PannierError)]))
    results = (entry if isinstance(entry, PannierError) else next(answers) for entry in entries)
    documents = [{"error": problem_of(r)} if isinstance(r, PannierError) else r for r in results]
    return reply({"results": documents})
