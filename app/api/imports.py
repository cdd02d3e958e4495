"""Uploading a file of orders, and undoing an import."""

import asyncio
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request
from fastapi import Path as PathParameter
from pydantic import AfterValidator, Field
from starlette.requests import ClientDisconnect

from app.api.common import ServiceDep, TempFolder, service
from app.api.problems import for_api
from app.api.routing import MIB, Scope, access
from app.api.schemas import ResponseModel
from app.core.errors import BadInput, Unavailable
from app.core.lines import Status
from app.database.imports import read_imports
from app.database.undo import undo_import
from app.serving.importing import ImportRequest, import_upload

router = APIRouter(tags=["Transactions"])
_SILENCE_SECONDS = 30
Message = Annotated[str, AfterValidator(for_api)]
_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


class SampledLine(ResponseModel):
    item: str
    name: str | None
    quantity: float
    price: float | None


class SampledTransaction(ResponseModel):
    transaction_id: str
    shopper_id: str | None
    time: datetime | None
    store: str | None
    status: Status
    cancelled: bool
    items: list[SampledLine] = Field(description="The first twenty of its `lines`.")
    lines: int


class Reject(ResponseModel):
    line: int
    because: Message


class NamedItem(ResponseModel):
    item: str
    name: str | None


class Count(ResponseModel):
    transactions: int
    lines: int


class Imported(ResponseModel):
    file: str
    import_id: int | None = Field(description="For `POST /imports/{id}/undo`. Null in a dry run.")
    profile: str | None = Field(description="The known export that it was read as.")
    columns: dict[str, str] = Field(description="What each role was read from.")
    notes: list[Message]
    rows: int = Field(description="Each is one of `lines`, set aside, or rejected.")
    lines: int
    set_aside: dict[str, int]
    rejected: int
    rejects: list[Reject] = Field(description="The first ten. `pannier import --rejects` writes them all.")
    transactions: int
    cancelled: int
    unpaid: int
    shoppers: int
    items: int
    non_goods: list[NamedItem] = Field(description="Postage, tips and the like, which are not recommendable.")
    return_lines: int
    first_time: datetime | None
    last_time: datetime | None
    sample: list[SampledTransaction]
    stored: dict[str, Count] = Field(
        description="New, unchanged, replaced, outdated and erased, and the purchased lines that are `lost`."
    )
    refusal: Message | None = Field(description="In a dry run, why the database would refuse the file.")


class Import(ResponseModel):
    id: int
    kind: Literal["orders", "items"]
    file: str
    created: str
    counts: dict[str, int]


class Imports(ResponseModel):
    imports: list[Import]


class Reverted(ResponseModel):
    removed: int
    restored: int
    left: int = Field(description="Changed again since the import, or items that other orders hold.")
    left_ids: list[str] = Field(description="Up to twenty of those that are still stored.")


class Undone(ResponseModel):
    undone: Import
    transactions: Reverted
    items: Reverted


@router.post("/imports", openapi_extra={"requestBody": {"required": True, "content": _FILE}})
@access(Scope.write, 256 * MIB)
async def import_file(
    request: Request, upload: Annotated[ImportRequest, Query()], folder: TempFolder
) -> Imported:
    """Store the orders of a file, whole or not at all. The body is the file itself, not a form."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise BadInput("Send the file itself as the body, not a form, as in curl --data-binary @orders.csv.")
    shop, path = service(request), folder / "upload"
    with shop.uploads:
        await _receive(request, path)
        summary = await shop.upload(import_upload, shop, path, upload)
    if not upload.dry_run:
        await shop.read(shop.registry.refresh)
    return Imported(**summary)


@router.get("/imports")
@access(Scope.read)
async def list_imports(shop: ServiceDep) -> Imports:
    """Those that can still be undone, of orders and of product lists, newest first."""
    return Imports(imports=[Import(**entry) for entry in await shop.read(read_imports, shop.database)])


@router.post("/imports/{import_id}/undo")
@access(Scope.write)
async def undo(shop: ServiceDep, import_id: Annotated[int, PathParameter(ge=1, lt=2**63)]) -> Undone:
    """Put back what the import changed. What has changed again since is left."""
    return Undone(**await shop.write_and_reload(undo_import, shop.database, import_id))


async def _receive(request: Request, path: Path) -> None:
    """`AuthMiddleware` bounds its size. A sender who goes silent must not block other uploads."""
    chunks = request.stream()
    try:
        with path.open("wb") as file:
            while chunk := await asyncio.wait_for(anext(chunks, b""), _SILENCE_SECONDS):
                await service(request).upload(file.write, chunk)
    except (TimeoutError, ClientDisconnect):
        raise BadInput("The upload broke off, and nothing was stored. Send the file again.") from None
    except OSError as failure:
        raise Unavailable(f"The upload cannot be kept: {failure.strerror}. Free space in TMPDIR.") from None
