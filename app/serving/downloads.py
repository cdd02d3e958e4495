"""The files that a server hands out. They are those that `pannier score` and `pannier generate` write."""

from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl
from pydantic import BaseModel, ConfigDict, Field

from app.errors import BadInput, NotFound
from app.fields import ModelName, Time
from app.output import write_frames
from app.plan import SHOPPERS
from app.progress import silent
from app.serving.campaign import campaign_list, listed_shoppers, with_next_items
from app.serving.models import TableModel
from app.serving.registry import Live
from app.serving.synthetic import Generation, Wish
from app.store.database import Database
from app.times import parse_time


class Campaign(BaseModel):
    model_config = ConfigDict(extra="forbid")

    model: ModelName = SHOPPERS
    cluster: int | None = Field(None, ge=0, le=10_000, description="Only this segment.")
    deciles: int = Field(10, ge=1, le=10, description="Only the likeliest so many tenths of all shoppers.")
    recommend: int = Field(0, ge=0, le=20, description="Add each shopper's so many likeliest next items.")
    as_of: Time | None = Field(None, description="The shop's clock unless given.")


def write_campaign(path: Path, live: Live, database: Database, timezone: ZoneInfo, wanted: Campaign) -> None:
    model, baskets = live.propensity(wanted.model), live.baskets() if wanted.recommend else None
    if isinstance(model, TableModel):
        raise BadInput(f"Model {model.name!r} scores a table. Use `pannier score --input FILE` for that.")
    as_of_us = parse_time(wanted.as_of, timezone) if wanted.as_of else None
    shoppers, _ = listed_shoppers(database)
    rows = campaign_list(model, database, shoppers, as_of_us, silent)
    rows = rows.filter(pl.col("decile") <= wanted.deciles)
    if wanted.cluster is not None:
        rows = rows.filter(cluster=wanted.cluster)
    if rows.is_empty():
        raise NotFound(
            "No shopper is in that segment and those deciles. Choose more deciles, or any segment."
        )
    if baskets:
        write_frames(path, with_next_items(rows, baskets, database, wanted.recommend, as_of_us, silent))
    else:
        write_frames(path, [rows])


def write_synthetic(path: Path, live: Live, timezone: ZoneInfo, wish: Wish, count: int) -> None:
    write_frames(path, Generation(live.baskets(), wish, timezone).lines(count, False, silent))
