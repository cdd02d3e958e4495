"""Uploading a file of orders."""

import asyncio
from datetime import datetime
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import Field
from starlette.requests import ClientDisconnect

from app.api.bulk import OneAtATime, Scratch
from app.api.common import service
from app.api.schemas import Reply
from app.errors import BadInput, Unavailable
from app.serving.importing import Upload, import_upload

router = APIRouter(tags=["Transactions"])
_IMPORTING = OneAtATime("import")
_SILENCE_SECONDS = 30
_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


class SampledLine(Reply):
    item: str
    quantity: float
    price: float | None


class SampledTransaction(Reply):
    transaction_id: str
    shopper_id: str | None
    time: datetime | None
    store: str | None
    cancelled: bool
    items: list[SampledLine] = Field(description="The first twenty of its `lines`.")
    lines: int


class Reject(Reply):
    line: int
    because: str


class Count(Reply):
    transactions: int
    lines: int


class Imported(Reply):
    file: str
    columns: dict[str, str] = Field(description="What each role was read from.")
    notes: list[str]
    rows: int = Field(description="Each is one of `lines`, set aside, or rejected.")
    lines: int
    set_aside: dict[str, int]
    rejected: int
    rejects: list[Reject] = Field(description="The first ten. `pannier import --rejects` writes them all.")
    transactions: int
    cancelled: int
    shoppers: int
    items: int
    return_lines: int
    first_time: datetime | None
    last_time: datetime | None
    sample: list[SampledTransaction]
    stored: dict[str, Count] | None = Field(
        description="New, unchanged, replaced, erased. Null in a dry run."
    )


@router.post("/imports", openapi_extra={"requestBody": {"required": True, "content": _FILE}})
async def import_file(request: Request, upload: Annotated[Upload, Query()], folder: Scratch) -> Imported:
    """Store the orders of a file, whole or not at all. The body is the file itself, not a form."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise BadInput("Send the file itself as the body, not a form, as in curl --data-binary @orders.csv.")
    shop, path = service(request), folder / "upload"
    with _IMPORTING.turn():
        await _receive(request, path)
        account = await shop.upload(import_upload, shop.database, shop.settings.timezone, path, upload)
    if not upload.dry_run:
        await shop.read(shop.registry.refresh)
    return Imported(**account)


async def _receive(request: Request, path: Path) -> None:
    """The guard bounds its size. A sender who goes silent must not keep the turn."""
    chunks = request.stream()
    try:
        with path.open("wb") as file:
            while chunk := await asyncio.wait_for(anext(chunks, b""), _SILENCE_SECONDS):
                await run_in_threadpool(file.write, chunk)
    except (TimeoutError, ClientDisconnect):
        raise BadInput("The upload broke off, and nothing was stored. Send the file again.") from None
    except OSError as failure:
        raise Unavailable(f"The upload cannot be kept: {failure.strerror}. Free space in TMPDIR.") from None
