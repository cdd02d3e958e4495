"""The catalogue: change fields, search, and remove."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from app.api.common import ServiceDep, examples, reply
from app.api.routing import MIB, Scope, access
from app.api.schemas import Items, Merged
from app.core import limits
from app.core.search import search
from app.database.items import delete_item, set_items
from app.serving.fields import Id, Label, StrictModel, Text, Url

router = APIRouter(tags=["Items"])
_LOOKUP = examples(two_items={"items": ["flour", "eggs"]})
_EXAMPLES = examples(
    out_of_stock={"items": [{"item": "flour", "available": False}]},
    a_new_item={"items": [{"item": "rye-flour", "name": "Rye flour 1 kg", "category": "Baking"}]},
)


class ItemChange(StrictModel):
    """A field that is left out keeps its value; null clears it."""

    item: Id
    name: Text | None = None
    category: Text | None = None
    price: float | None = Field(None, ge=0, le=limits.AMOUNT)
    available: bool | None = None
    recommendable: bool | None = None
    group: Label | None = Field(None, description="The product that it is a variant of.")
    tags: list[Label] | None = Field(None, max_length=limits.TAGS, fail_fast=True)
    cost: float | None = Field(None, ge=0, le=limits.AMOUNT)
    url: Url | None = None
    image: Url | None = None


class LookupRequest(StrictModel):
    items: list[Id] = Field(max_length=1_000, fail_fast=True)


class ItemsRequest(StrictModel):
    items: list[ItemChange] = Field(min_length=1, max_length=50_000, fail_fast=True)


@router.patch("/items", response_model=Merged)
@access(Scope.write, 8 * MIB)
async def change_items(shop: ServiceDep, changes: Annotated[ItemsRequest, _EXAMPLES]) -> Response:
    """Merge the given fields. This process follows at once, and every other within two seconds."""
    fields = [change.model_dump(exclude_unset=True) for change in changes.items]
    await shop.write_and_reload(set_items, shop.database, fields)
    return reply({"merged": len({change.item for change in changes.items})})


@router.get("/items", response_model=Items)
@access(Scope.read)
async def search_items(
    shop: ServiceDep,
    q: Annotated[str, Query(max_length=200, description="Words of the id, name or category.")] = "",
    limit: Annotated[int, Query(ge=1, le=1_000)] = 20,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> Response:
    """Items that hold every word, in any letter case and with or without accents; closest first."""
    snapshot = shop.registry.snapshot
    catalogue, found = snapshot.catalogue, await shop.compute(search, snapshot.search_entries, q)
    page = [{"item": item, **catalogue[item].document()} for item in found[offset : offset + limit]]
    return reply({"items": page, "total": len(found)})


@router.post("/items/lookup", response_model=Items)
@access(Scope.read, MIB)
async def look_up_items(shop: ServiceDep, lookup: Annotated[LookupRequest, _LOOKUP]) -> Response:
    """The catalogue's entries for these ids. Unknown ones are left out."""
    catalogue = shop.registry.snapshot.catalogue
    known = [item for item in dict.fromkeys(lookup.items) if item in catalogue]
    return reply({"items": [{"item": i, **catalogue[i].document()} for i in known], "total": len(known)})


@router.delete("/items/{item:path}", status_code=204)
@access(Scope.write)
async def remove_item(shop: ServiceDep, item: Id) -> None:
    """Remove an item that no stored order holds. Finding that out reads every transaction."""
    await shop.write_and_reload(delete_item, shop.database, item)
