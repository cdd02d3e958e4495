"""CSV files to download, with every text made safe to open in a spreadsheet."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import FileResponse

from app.api.bulk import OneAtATime, Scratch
from app.api.common import examples, service
from app.api.synthetic import SyntheticRequest
from app.serving.downloads import Campaign, write_campaign, write_synthetic


class Csv(Response):
    media_type = "text/csv"


router = APIRouter(default_response_class=Csv)
_WRITING = OneAtATime("download")
_EXAMPLES = examples(a_hundred={"count": 100, "seed": 7})


@router.get("/campaign-list", tags=["Propensity"])
async def campaign_list(request: Request, wanted: Annotated[Campaign, Query()], folder: Scratch) -> Response:
    """Every stored shopper's propensity, likeliest first, as `pannier score` writes it."""
    shop, path = service(request), folder / "campaign.csv"
    with _WRITING.turn():
        await shop.download(
            write_campaign, path, shop.registry.live, shop.database, shop.settings.timezone, wanted
        )
    return FileResponse(path, media_type=Csv.media_type, filename=path.name)


@router.post("/synthetic-baskets/csv", tags=["Synthetic baskets"])
def synthetic_csv(
    request: Request, wish: Annotated[SyntheticRequest, _EXAMPLES], folder: Scratch
) -> Response:
    """The same baskets with a row per item, as `pannier generate` writes them."""
    shop, path = service(request), folder / "synthetic.csv"
    with _WRITING.turn():
        write_synthetic(path, shop.registry.live, shop.settings.timezone, wish, wish.count)
    return FileResponse(path, media_type=Csv.media_type, filename=path.name)
