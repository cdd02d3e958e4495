"""Storing, reading and removing single transactions."""

from typing import Annotated

from fastapi import APIRouter, Response

from app.api.common import ServiceDep, examples, reply
from app.api.routing import MIB, Scope, access
from app.api.schemas import Posted, StoredTransaction
from app.core.errors import NotFound
from app.database.queries import read_transaction
from app.database.transactions import delete_transaction
from app.serving.fields import Id
from app.serving.transactions import TransactionsRequest, post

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
@access(Scope.write, 8 * MIB)
async def post_transactions(shop: ServiceDep, body: Annotated[TransactionsRequest, _EXAMPLES]) -> Response:
    """All or nothing, and durable once answered. The same id again is merged with the stored one."""
    stored = await shop.write(post, shop.database, shop.settings.timezone, body)
    return reply(stored.transactions())


@router.get("/transactions/{transaction_id:path}", response_model=StoredTransaction)
@access(Scope.read)
async def get_transaction(shop: ServiceDep, transaction_id: Id) -> Response:
    if not (found := await shop.read(read_transaction, shop.database, transaction_id)):
        raise NotFound(_UNKNOWN)
    return reply(found)


@router.delete("/transactions/{transaction_id:path}", status_code=204)
@access(Scope.write)
async def remove_transaction(shop: ServiceDep, transaction_id: Id) -> None:
    if not await shop.write(delete_transaction, shop.database, transaction_id):
        raise NotFound(_UNKNOWN)
