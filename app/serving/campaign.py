"""Scores in bulk, as frames: a campaign list of shoppers, or a table's rows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.arrays import Floats
from app.errors import NotFound
from app.ledger import Histories
from app.progress import Progress
from app.serving.baskets import BasketsModel
from app.serving.models import ShoppersModel, TableModel
from app.serving.propensity import score_shoppers
from app.serving.recommend import Cart, recommend
from app.store.clock import read_newest_time
from app.store.database import Database
from app.store.histories import catch_all_shoppers, known_shoppers
from app.times import FOREVER, UNDATED

_CHUNK = 1_000
_TIME = pl.Datetime("us", "UTC")


def listed_shoppers(database: Database, wanted: Sequence[str] | None = None) -> tuple[list[str], int]:
    """Those of the wanted, or of all, who have a stored transaction; and the catch-all customers left out."""
    known = known_shoppers(database, wanted)
    if not known:
        which = (
            "No stored transaction has a shopper" if wanted is None else "None of these shoppers is stored"
        )
        raise NotFound(f"{which}. Import orders with their shopper ids first.")
    catch_alls = catch_all_shoppers(database) if wanted is None else set()
    if people := [shopper for shopper in known if shopper not in catch_alls]:
        return people, len(catch_alls)
    raise NotFound("Every stored shopper is a till's catch-all customer. Import orders of real shoppers.")


def campaign_list(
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
        scores, histories, moments = score_shoppers(model, database, some, untils, explain=False)
        columns = {"probability": scores.probabilities, "cluster": scores.clusters, "as_of": moments}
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


def with_next_items(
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
        carts = [Cart.model_construct(items=[], shopper_id=shopper, k=k) for shopper in some["shopper_id"]]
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
    ledger = histories.ledger
    last = np.full(len(histories), -np.inf)
    np.maximum.at(last, ledger.shopper, np.where(ledger.sizes > 0, ledger.day, -np.inf))
    return np.where(np.isfinite(last), last, np.nan)
