"""How likely this shopper is to buy."""

from typing import Annotated

from fastapi import APIRouter, Request, Response

from app.api.common import Batch, examples, reply, reply_to_batch, service
from app.api.schemas import Propensity, Results
from app.serving.propensity import Prospect

router = APIRouter(tags=["Propensity"])
_ONE = examples(
    a_shopper={"shopper_id": "c17"},
    with_reasons={"shopper_id": "c17", "explain": True},
    a_row_of_a_table={"model": "visits", "features": {"pages": 12, "channel": "email"}},
)
_MANY = examples(two_shoppers={"requests": [{"shopper_id": "c17"}, {"shopper_id": "c18"}]})


@router.post("/propensity", response_model=Propensity)
async def propensity(request: Request, prospect: Annotated[Prospect, _ONE]) -> Response:
    """The chance of a purchase within the model's horizon, or of a table's positive label."""
    return reply(await service(request).propensity(prospect))


@router.post("/propensity/batch", response_model=Results[Propensity])
async def propensity_batch(request: Request, batch: Annotated[Batch[Prospect], _MANY]) -> Response:
    """Up to 1,000 shoppers or rows, answered in order from one version of each model."""
    return await reply_to_batch(batch, service(request).propensity_all)
