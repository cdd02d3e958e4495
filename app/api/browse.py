"""Looking round the store: its counts, its shoppers, and what its baskets are like."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from app.api.common import examples, reply, service
from app.api.schemas import Items, Reply
from app.fields import Document, Id, Text
from app.serving.profile import basket_profile
from app.store.glances import find_shoppers
from app.store.reading import read_totals
from app.store.versions import read_pointers, read_warnings
from app.times import iso

router = APIRouter()
_EXAMPLES = examples(two_items={"items": ["flour", "eggs"]})


class Status(Reply):
    transactions: int
    purchases: int
    shoppers: int
    items: int
    clock: str | None = Field(description="The time of the newest transaction.")
    models: dict[str, str | None] = Field(description="The active version of each.")
    warnings: dict[str, str] = Field(description="Why an active version should not be relied on, by model.")


class ListedShopper(Reply):
    shopper_id: str
    transactions: int
    last_time: str | None


class Shoppers(Reply):
    shoppers: list[ListedShopper]


class Lookup(Document):
    items: list[Id] = Field(max_length=1_000, fail_fast=True)


class SizeCount(Reply):
    size: int
    baskets: int


class ItemCount(Reply):
    item: str
    name: str | None
    baskets: int


class BasketProfile(Reply):
    baskets: int = Field(description="How many were counted.")
    sizes: list[SizeCount]
    items: list[ItemCount] = Field(description="The twenty commonest, apart from `containing`.")


@router.get("/status", response_model=Status, tags=["Operations"])
async def get_status(request: Request) -> Response:
    """What is stored, as `pannier status` tells it. It counts every transaction, so poll /ready instead."""
    shop = service(request)
    counts = (await shop.read(read_totals, shop.database))._asdict()
    clock, pointers = iso(counts.pop("clock_us")), await shop.read(read_pointers, shop.database)
    models = {model: pointer.active_version for model, pointer in pointers.items()}
    warnings = await shop.read(read_warnings, shop.database)
    return reply(counts | {"clock": clock, "models": models, "warnings": warnings})


@router.get("/shoppers", response_model=Shoppers, tags=["Shoppers"])
async def search_shoppers(
    request: Request,
    q: Annotated[
        Text, Query(description="How the id starts. Only an e-mail address may be in any case.")
    ] = "",
    limit: Annotated[int, Query(ge=1, le=1_000)] = 20,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> Response:
    """In the order of their ids."""
    shop = service(request)
    return reply({"shoppers": await shop.read(find_shoppers, shop.database, q, limit, offset)})


@router.post("/items/lookup", response_model=Items, tags=["Items"])
async def look_up_items(request: Request, lookup: Annotated[Lookup, _EXAMPLES]) -> Response:
    """The catalogue's entries for these ids. Unknown ones are left out."""
    catalogue = service(request).registry.live.catalogue
    known = [item for item in dict.fromkeys(lookup.items) if item in catalogue]
    return reply({"items": [{"item": i, **catalogue[i].document()} for i in known], "total": len(known)})


@router.get("/basket-profile", response_model=BasketProfile, tags=["Synthetic baskets"])
async def get_basket_profile(
    request: Request,
    containing: Annotated[
        list[Id],
        Query(default_factory=list, max_length=50, description="Count those that hold all of these."),
    ],
) -> Response:
    """The sizes and commonest items of real purchases, among a random 20,000 of those stored."""
    shop = service(request)
    return reply(await shop.read(basket_profile, shop.database, shop.registry.live.catalogue, containing))
