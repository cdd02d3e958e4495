"""A simulated grocer with known patterns planted in its sales, for the demo and the tests."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from app.core.lines import LINES
from pannier.demo.plan import Plan, read_plan
from pannier.demo.visits import draw_shoppers, draw_visits

END = datetime(2024, 12, 21, tzinfo=UTC)
"""Every transaction lies in the `days` before this moment."""

_FAVOURITE_CHANCE = 0.4
_INGREDIENT_CHANCE = 0.85
_SEASONAL_CHANCE = 0.1
_CANCELLED = 0.008
_RETURNED_LINES = 0.001


@dataclass(frozen=True)
class Grocer:
    lines: pl.DataFrame  # in the schema LINES, oldest first
    catalogue: pl.DataFrame  # item, name, category, price
    meals: dict[str, list[str]]  # items that go together
    seasons: dict[str, list[int]]  # the only months in which these items sell
    shoppers: pl.DataFrame
    """shopper_id, kind, lapsed, store, interval_days, favourites, joined_day, left_day.

    The last two count from the first simulated day. A rare visitor may have no transaction.
    """


def simulate(shoppers: int = 800, days: int = 240, seed: int = 0) -> Grocer:
    if shoppers < 1 or days < 1:
        raise ValueError("A simulation needs at least one shopper and one day.")
    plan = read_plan()
    rng = np.random.default_rng(seed)
    people = draw_shoppers(plan, shoppers, days, rng)
    visits = draw_visits(plan, people, days, rng).with_row_index("visit")
    visits = visits.with_columns(
        time=pl.lit(END - timedelta(days)) + pl.duration(seconds=(pl.col("day") * 86_400).cast(pl.Int64)),
        cancelled=rng.random(len(visits)) < _CANCELLED,
    )
    picks = [pick(plan, visits, rng) for pick in (_browsed, _cooked, _seasonal)]
    picks.append(_some_of(visits.select("visit", item="favourites"), _FAVOURITE_CHANCE, rng))
    bought = pl.concat(picks).unique(maintain_order=True)
    bought = (
        bought.with_columns(quantity=rng.geometric(0.78, len(bought)))
        .join(visits.drop("favourites"), "visit", maintain_order="left")
        .join(plan.catalogue, "item", maintain_order="left")
    )
    lines = (
        pl.concat([bought, _returns(bought, len(visits), rng)])
        .sort("time", "visit", maintain_order=True)
        .with_columns(
            transaction_id=pl.format("t{}", pl.col("visit").rle_id() + 1),
            status=pl.when("cancelled").then(pl.lit("cancelled")).otherwise(pl.lit("sale")),
            updated_at=None,
        )
        .select(pl.col(name).cast(kind) for name, kind in LINES.items())
    )
    return Grocer(lines, plan.catalogue, plan.meals, plan.seasons, people)


def _browsed(plan: Plan, visits: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """At least one item a visit, by the tastes of the shopper's kind and of the store."""
    picks = []
    for (kind, store), group in visits.group_by("kind", "store", maintain_order=True):
        counts = 1 + rng.negative_binomial(2, 2 / (1 + plan.kinds[kind].browsing), len(group))
        codes = rng.choice(len(plan.catalogue), counts.sum(), p=plan.item_chances(kind, store))
        visit = np.repeat(group["visit"].to_numpy(), counts)
        picks.append(pl.DataFrame({"visit": visit, "item": plan.catalogue["item"].gather(codes)}))
    return pl.concat(picks)


def _cooked(plan: Plan, visits: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    ingredients = pl.Series(list(plan.meals.values()))
    picks = []
    for (kind,), group in visits.group_by("kind", maintain_order=True):
        counts = rng.poisson(plan.kinds[kind].cooking, len(group))
        meals = rng.choice(len(ingredients), counts.sum(), p=plan.meal_chances(kind))
        visit = np.repeat(group["visit"].to_numpy(), counts)
        picks.append(pl.DataFrame({"visit": visit, "item": ingredients.gather(meals)}))
    return _some_of(pl.concat(picks), _INGREDIENT_CHANCE, rng)


def _seasonal(plan: Plan, visits: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    in_season = {m: [item for item, months in plan.seasons.items() if m in months] for m in range(1, 13)}
    offered = pl.col("time").dt.month().replace_strict(in_season, return_dtype=pl.List(pl.String))
    return _some_of(visits.select("visit", item=offered), _SEASONAL_CHANCE, rng)


def _some_of(lists: pl.DataFrame, chance: float, rng: np.random.Generator) -> pl.DataFrame:
    """Keep each item of each visit's list with this chance."""
    offered = lists.explode("item", empty_as_null=False, keep_nulls=False)
    return offered.filter(rng.random(len(offered)) < chance)


def _returns(bought: pl.DataFrame, visit_count: int, rng: np.random.Generator) -> pl.DataFrame:
    """A few lines come back within days, each on a receipt of its own."""
    back = bought.filter(rng.random(len(bought)) < _RETURNED_LINES, ~pl.col("cancelled"))
    return back.with_columns(
        visit=pl.int_range(pl.len(), dtype=pl.UInt32) + visit_count,
        time=pl.col("time") + pl.duration(days=pl.lit(rng.integers(1, 4, len(back)))),
        quantity=-pl.col("quantity"),
    ).filter(pl.col("time") < END)
