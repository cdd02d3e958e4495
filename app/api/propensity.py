"""How likely this shopper is to buy."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import FileResponse

from app.api.common import Batch, Csv, ServiceDep, TempFolder, examples, reply, reply_to_batch, service
from app.api.routing import MIB, Scope, access
from app.api.schemas import Propensity, Results
from app.importer.output import write_frames
from app.serving import campaign
from app.serving.propensity import PropensityRequest

router = APIRouter(tags=["Propensity"])
_ONE = examples(
    a_shopper={"shopper_id": "c17"},
    with_reasons={"shopper_id": "c17", "explain": True},
    a_row_of_a_table={"model": "visits", "features": {"pages": 12, "channel": "email"}},
)
_MANY = examples(two_shoppers={"requests": [{"shopper_id": "c17"}, {"shopper_id": "c18"}]})


@router.post("/propensity", response_model=Propensity)
@access(Scope.read, MIB, fast=True)
async def propensity(request: Request, body: Annotated[PropensityRequest, _ONE]) -> Response:
    """The chance of a purchase within the model's horizon, or of a table's positive label."""
    return reply(await service(request).propensity(body))


@router.post("/propensity/batch", response_model=Results[Propensity])
@access(Scope.read, 8 * MIB, fast=True)
async def propensity_batch(request: Request, batch: Annotated[Batch[PropensityRequest], _MANY]) -> Response:
    """Up to 1,000 shoppers or rows, answered in order from one version of each model."""
    return await reply_to_batch(batch, service(request).propensity_all)


@router.get("/campaign-list", response_class=Csv)
@access(Scope.read)
async def campaign_list(
    shop: ServiceDep, wanted: Annotated[campaign.CampaignRequest, Query()], folder: TempFolder
) -> Response:
    """Every stored shopper's propensity, likeliest first, as `pannier score` writes it."""
    path = folder / "campaign.csv"
    with shop.downloads:
        await shop.download(write_frames, path, campaign.campaign_list(shop, shop.registry.snapshot, wanted))
    return FileResponse(path, media_type=Csv.media_type, filename=path.name)
