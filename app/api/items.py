"""The catalogue: change fields, search, and remove."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from app import limits
from app.api.common import examples, reply, service
from app.api.schemas import Items, Merged
from app.catalogue import search
from app.fields import Document, Id, Text
from app.store.items import delete_item, set_items

router = APIRouter(tags=["Items"])
_EXAMPLES = examples(
    out_of_stock={"items": [{"item": "flour", "available": False}]},
    a_new_item={"items": [{"item": "rye-flour", "name": "Rye flour 1 kg", "category": "Baking"}]},
)


class ItemChange(Document):
    """A field that is left out keeps its value; null clears it."""

    item: Id
    name: Text | None = None
    category: Text | None = None
    price: float | None = Field(None, ge=0, le=limits.AMOUNT)
    available: bool | None = None
    recommendable: bool | None = None


class ItemChanges(Document):
    items: list[ItemChange] = Field(min_length=1, max_length=50_000, fail_fast=True)


@router.patch("/items", response_model=Merged)
async def change_items(request: Request, changes: Annotated[ItemChanges, _EXAMPLES]) -> Response:
    """Merge the given fields. This process follows at once, and every other within two seconds."""
    shop = service(request)
    await shop.write(
        set_items, shop.database, [change.model_dump(exclude_unset=True) for change in changes.items]
    )
    await shop.read(shop.registry.refresh)
    return reply({"merged": len({change.item for change in changes.items})})


@router.get("/items", response_model=Items)
async def search_items(
    request: Request,
    q: Annotated[str, Query(max_length=200, description="Words of the id, name or category.")] = "",
    limit: Annotated[int, Query(ge=1, le=1_000)] = 20,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> Response:
    """Items that hold every word, in any letter case and with or without accents; closest first."""
    shop = service(request)
    catalogue = shop.registry.live.catalogue
    found = await shop.compute(search, catalogue, q)
    page = [{"item": item, **catalogue[item].document()} for item in found[offset : offset + limit]]
    return reply({"items": page, "total": len(found)})


@router.delete("/items/{item:path}", status_code=204)
async def remove_item(request: Request, item: Id) -> None:
    """Remove an item that no stored order holds. Finding that out reads every transaction."""
    shop = service(request)
    await shop.write(delete_item, shop.database, item)
    await shop.read(shop.registry.refresh)
