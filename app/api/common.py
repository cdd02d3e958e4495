"""What the routers share."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, Any, Generic, TypeVar

import orjson
from fastapi import Body, Request, Response
from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from app.api.problems import problem_of
from app.errors import BadInput, PannierError, describe_faults
from app.fields import Document
from app.serving.service import Service

Entry = TypeVar("Entry", bound=Document)


def service(request: Request) -> Service:
    found: Service = request.scope["state"]["service"]
    return found


def reply(document: object, status: int = 200) -> Response:
    """Skips FastAPI's second validation; a test holds replies to their declared schemas."""
    return Response(orjson.dumps(document), status, media_type="application/json")


def examples(**bodies: dict[str, Any]) -> Any:
    return Body(
        openapi_examples={
            name: {"summary": name.replace("_", " "), "value": body} for name, body in bodies.items()
        }
    )


def _or_refusal(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError as invalid:
        return BadInput(describe_faults(invalid.errors()))


class Batch(Document, Generic[Entry]):
    requests: list[Annotated[Entry, WrapValidator(_or_refusal)]] = Field(max_length=1_000)


async def reply_to_batch(
    batch: Batch[Entry], answer: Callable[[list[Entry]], Awaitable[Sequence[dict[str, Any] | PannierError]]]
) -> Response:
    """An entry that is refused, by its schema or by the model, does not fail the others."""
    entries: Sequence[Entry | PannierError] = batch.requests
    answers = iter(await answer([entry for entry in entries if not isinstance(entry, PannierError)]))
    results = (entry if isinstance(entry, PannierError) else next(answers) for entry in entries)
    return reply(
        {"results": [{"error": problem_of(r)} if isinstance(r, PannierError) else r for r in results]}
    )
