"""Synthetic baskets for simulation, and the real ones to compare them with."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import FileResponse
from pydantic import Field

from app.api.common import Csv, ServiceDep, TempFolder, examples, reply, service
from app.api.routing import Scope, access
from app.api.schemas import BasketProfile, SyntheticBaskets
from app.core.progress import no_progress
from app.importer.output import write_frames
from app.serving.fields import Id
from app.serving.synthetic import Generation, GenerationRequest, basket_profile

router = APIRouter(tags=["Synthetic baskets"])
_EXAMPLES = examples(any_baskets={"count": 5, "seed": 7}, with_flour={"count": 5, "containing": ["flour"]})


class SyntheticRequest(GenerationRequest):
    count: int = Field(ge=1, le=10_000, description="`pannier generate` makes more.")


@router.post("/synthetic-baskets", response_model=SyntheticBaskets)
@access(Scope.read)
async def synthetic_baskets(request: Request, options: Annotated[SyntheticRequest, _EXAMPLES]) -> Response:
    """Baskets like the shop's own. The same request, seed and version give the same ones."""
    return reply(await service(request).generate(options, options.count, request.is_disconnected))


@router.post("/synthetic-baskets/csv", response_class=Csv)
@access(Scope.read)
async def synthetic_csv(
    shop: ServiceDep, options: Annotated[SyntheticRequest, _EXAMPLES], folder: TempFolder
) -> Response:
    """The same baskets with a row per item, as `pannier generate` writes them."""
    path = folder / "synthetic.csv"
    model = shop.registry.snapshot.baskets()
    with shop.downloads:
        generation = await shop.run_generator(Generation, model, options, shop.settings.timezone)
        await shop.run_generator(write_frames, path, generation.lines(options.count, False, no_progress))
    return FileResponse(path, media_type=Csv.media_type, filename=path.name)


@router.get("/basket-profile", response_model=BasketProfile)
@access(Scope.read)
async def get_basket_profile(
    shop: ServiceDep,
    containing: Annotated[
        list[Id],
        Query(default_factory=list, max_length=50, description="Count those that hold all of these."),
    ],
) -> Response:
    """The sizes and commonest items of real purchases, among a random 20,000 of those stored."""
    return reply(await shop.read(basket_profile, shop.database, shop.registry.snapshot.catalogue, containing))
