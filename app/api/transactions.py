"""Storing, reading and removing single transactions."""

from typing import Annotated

from fastapi import APIRouter, Request, Response

from app.api.common import examples, reply, service
from app.api.schemas import Posted, StoredTransaction
from app.errors import NotFound
from app.fields import Id
from app.serving.receipts import Posting, post
from app.store.reading import read_transaction
from app.store.transactions import delete_transaction

router = APIRouter(tags=["Transactions"])
_ORDER = {
    "transaction_id": "web-1001",
    "shopper_id": "c17",
    "items": ["eggs", {"item": "flour", "quantity": 2, "price": 1.2}],
}
_EXAMPLES = examples(
    an_order={"transactions": [_ORDER]}, its_cancellation={"transactions": [_ORDER | {"cancelled": True}]}
)
_UNKNOWN = "No transaction with this id is stored. Ids keep their case and leading zeros."


@router.post("/transactions", response_model=Posted)
async def post_transactions(request: Request, posting: Annotated[Posting, _EXAMPLES]) -> Response:
    """All or nothing, and durable once answered. The same id again is merged with the stored one."""
    shop = service(request)
    stored = await shop.write(post, shop.database, shop.settings.timezone, posting)
    return reply(stored.transactions())


@router.get("/transactions/{transaction_id:path}", response_model=StoredTransaction)
async def get_transaction(request: Request, transaction_id: Id) -> Response:
    shop = service(request)
    if not (found := await shop.read(read_transaction, shop.database, transaction_id)):
        raise NotFound(_UNKNOWN)
    return reply(found)


@router.delete("/transactions/{transaction_id:path}", status_code=204)
async def remove_transaction(request: Request, transaction_id: Id) -> None:
    shop = service(request)
    if not await shop.write(delete_transaction, shop.database, transaction_id):
        raise NotFound(_UNKNOWN)
