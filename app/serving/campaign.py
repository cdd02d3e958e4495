"""Scores in bulk, as frames: a campaign list of shoppers, or a table's rows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from app.core.arrays import Floats
from app.core.baskets import Histories
from app.core.errors import BadInput, NotFound
from app.core.progress import Progress, no_progress
from app.core.times import FOREVER, UNDATED, parse_time
from app.database.clock import read_newest_time
from app.database.connection import Database
from app.database.histories import catch_all_shoppers, known_shoppers
from app.serving.baskets_model import BasketsModel
from app.serving.fields import Name, Time
from app.serving.kinds import SHOPPERS
from app.serving.propensity import score_shoppers
from app.serving.propensity_models import ShoppersModel, TableModel
from app.serving.recommend import recommend
from app.serving.registry import ModelSnapshot
from app.serving.shop import Shop
from app.serving.storefront.requests import RecommendRequest

_CHUNK = 1_000
_TIME = pl.Datetime("us", "UTC")


class CampaignRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    model: Name = SHOPPERS
    cluster: int | None = Field(None, ge=0, le=10_000, description="Only this segment.")
    deciles: int = Field(10, ge=1, le=10, description="Only the likeliest so many tenths of all shoppers.")
    recommend: int = Field(0, ge=0, le=20, description="Add each shopper's so many likeliest next items.")
    as_of: Time | None = Field(None, description="The time of the newest transaction unless given.")


def campaign_list(
    shop: Shop,
    snapshot: ModelSnapshot,
    request: CampaignRequest,
    wanted: Sequence[str] | None = None,
    progress: Progress = no_progress,
    tell: Callable[[str], None] = lambda _: None,
) -> Iterator[pl.DataFrame]:
    """The `wanted` shoppers, or else all. `tell` hears of what is left out."""
    as_of_us = parse_time(request.as_of, shop.settings.timezone) if request.as_of else None
    # A shop with too short a history for propensity can still have each shopper's next items.
    narrowed = (request.model, request.deciles, request.cluster) != (SHOPPERS, 10, None)
    needs_scores = narrowed or not request.recommend
    model = snapshot.propensity(request.model) if needs_scores or SHOPPERS in snapshot.pointers else None
    baskets = snapshot.baskets() if request.recommend else None
    if isinstance(model, TableModel):
        raise BadInput(f"Model {model.name!r} scores a table. Use `pannier score --input FILE` for that.")
    rows = pl.DataFrame({"shopper_id": _shoppers(shop.database, wanted, tell)})
    if model:
        rows = _scored(model, shop.database, rows["shopper_id"].to_list(), as_of_us, progress)
        rows = rows.filter(pl.col("decile") <= request.deciles)
        rows = rows if request.cluster is None else rows.filter(cluster=request.cluster)
    else:
        tell("There is no shoppers model, so the list has no propensity.")
    if rows.is_empty():
        raise NotFound(
            "No shopper is in that segment and those deciles. Choose more deciles, or any segment."
        )
    if baskets:
        yield from _with_next_items(rows, baskets, shop.database, request.recommend, as_of_us, progress)
    else:
        yield rows


def _shoppers(database: Database, wanted: Sequence[str] | None, tell: Callable[[str], None]) -> list[str]:
    if not (known := known_shoppers(database, wanted)):
        which = (
            "No stored transaction has a shopper" if wanted is None else "None of these shoppers is stored"
        )
        raise NotFound(f"{which}. Import orders with their shopper ids first.")
    if wanted is not None:
        if unknown := len(set(wanted).difference(known)):
            tell(f"Left out {unknown:,} of the given shoppers, who have no stored transaction.")
        return known
    if len(catch_alls := catch_all_shoppers(database)) == len(known):
        raise NotFound("Every stored shopper is a till's catch-all customer. Import orders of real shoppers.")
    if catch_alls:
        tell(f"Left out {len(catch_alls):,} catch-all customers of tills. To score one, list it in --input.")
    return [shopper for shopper in known if shopper not in catch_alls]


def _scored(
    model: ShoppersModel,
    database: Database,
    shoppers: Sequence[str],
    as_of_us: int | None,
    progress: Progress,
) -> pl.DataFrame:
    """Likeliest first. Decile 1 is the likeliest tenth of this list."""
    # One moment serves the whole list, whatever arrives meanwhile.
    until_us = read_newest_time(database) if as_of_us is None else as_of_us
    parts = []
    for start in range(0, len(shoppers), _CHUNK):
        progress("Scoring shoppers", start, len(shoppers))
        some = shoppers[start : start + _CHUNK]
        untils = [FOREVER if until_us == UNDATED else until_us] * len(some)
        scores, histories, as_of_times = score_shoppers(model, database, some, untils, explain=False)
        columns = {"probability": scores.probabilities, "cluster": scores.clusters, "as_of": as_of_times}
        parts.append(pl.DataFrame({"shopper_id": some, "day": _last_purchases(histories), **columns}))
    last = (pl.col("day").fill_nan(None) * 86_400_000).round().cast(pl.Int64) * 1_000
    return (
        pl.concat(parts)
        .sort("probability", "shopper_id", descending=[True, False])
        .select(
            "shopper_id",
            "probability",
            _decile(),
            "cluster",
            last_purchase=last.cast(_TIME),
            as_of=pl.col("as_of").cast(_TIME),
            model_version=pl.lit(model.version),
        )
    )


def _with_next_items(
    rows: pl.DataFrame,
    model: BasketsModel,
    database: Database,
    k: int,
    as_of_us: int | None,
    progress: Progress,
) -> Iterator[pl.DataFrame]:
    """Add each shopper's k likeliest next items, as columns item_1, item_1_probability and so on."""
    schema = {
        f"item_{n}{end}": kind
        for n in range(1, k + 1)
        for end, kind in (("", pl.String), ("_probability", pl.Float64))
    }
    for number, some in enumerate(rows.iter_slices(_CHUNK)):
        progress("Recommending", number * _CHUNK, len(rows))
        carts = [
            RecommendRequest.model_construct(items=[], shopper_id=shopper, k=k, placement="campaign")
            for shopper in some["shopper_id"]
        ]
        cells = [
            [cell for entry in answer["recommendations"] for cell in (entry["item"], entry["probability"])]
            for answer in recommend(model, database, carts, FOREVER if as_of_us is None else as_of_us)
        ]
        items = pl.DataFrame([row + [None] * (2 * k - len(row)) for row in cells], schema, orient="row")
        yield some.hstack(items).with_columns(baskets_version=pl.lit(model.version))


def scored_table(model: TableModel, columns: Mapping[str, NDArray[Any]]) -> pl.DataFrame:
    """The rows in their own order, with the scores after their own columns."""
    scores = model.scorer.score_columns(columns)
    added = pl.DataFrame({"probability": scores.probabilities, "cluster": scores.clusters}).select(
        "probability", _decile(), "cluster", model_version=pl.lit(model.version)
    )
    given = pl.DataFrame([_column(name, values) for name, values in columns.items()])
    return given.hstack(added.rename(lambda name: f"pannier_{name}" if name in columns else name))


def _column(name: str, values: NDArray[Any]) -> pl.Series:
    if values.dtype == object:
        return pl.Series(name, values.tolist(), pl.String)
    numbers = pl.Series(name, values, nan_to_null=True)
    whole = (numbers == numbers.round()).all() and (numbers.abs() < 2**53).all()
    return numbers.cast(pl.Int64) if whole else numbers  # an id 17 must not come back as 17.0


def _decile() -> pl.Expr:
    rank = pl.col("probability").rank("ordinal", descending=True).cast(pl.Int64)
    return ((rank - 1) * 10 // pl.len() + 1).alias("decile")


def _last_purchases(histories: Histories) -> Floats:
    baskets = histories.baskets
    last = np.full(len(histories), -np.inf)
    np.maximum.at(last, baskets.shopper, np.where(baskets.sizes > 0, baskets.day, -np.inf))
    return np.where(np.isfinite(last), last, np.nan)
