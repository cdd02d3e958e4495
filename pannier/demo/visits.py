"""Who shops at the simulated grocer, and when. Days count from the start of the simulation."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from pannier.demo.plan import Kind, Plan, Store

FAVOURITES = 5
_LAPSING = 0.18
_JOINING_LATE = 0.15
_AWAY_FROM_HOME_STORE = 0.1
_GUEST_VISITS = 0.1  # for each visit of a known shopper


def draw_shoppers(plan: Plan, count: int, days: int, rng: np.random.Generator) -> pl.DataFrame:
    kinds = _by_share(plan.kinds, count, rng)
    stores = _by_share(plan.stores, count, rng)
    # Flatter than the shop's own sales, so that favourites say something that popularity does not.
    leanings = {(k, s): np.sqrt(plan.item_chances(k, s)) for k in plan.kinds for s in plan.stores}
    items = plan.catalogue["item"].to_numpy()
    favourites = [
        rng.choice(items, FAVOURITES, replace=False, p=leanings[pair] / leanings[pair].sum()).tolist()
        for pair in zip(kinds, stores, strict=True)
    ]
    joined = np.where(rng.random(count) < _JOINING_LATE, rng.uniform(0.1, 0.9, count) * days, 0)
    lapsed = rng.random(count) < _LAPSING
    return pl.DataFrame(
        {
            "shopper_id": [f"c{number}" for number in range(1, count + 1)],
            "kind": kinds,
            "lapsed": lapsed,
            "store": stores,
            "interval_days": rng.lognormal(0, 0.3, count) * [plan.kinds[kind].interval for kind in kinds],
            "favourites": favourites,
            "joined_day": joined,
            "left_day": np.where(lapsed, joined + rng.uniform(0.2, 0.85, count) * (days - joined), days),
        }
    )


def draw_visits(plan: Plan, shoppers: pl.DataFrame, days: int, rng: np.random.Generator) -> pl.DataFrame:
    """A row per visit: `shopper_id`, `kind`, `store`, `favourites`, and a fractional `day`."""
    rhythms = shoppers.select("kind", "interval_days", "joined_day", "left_day").iter_rows()
    dates = [_dates(plan.kinds[kind], gap, joined, left, rng) for kind, gap, joined, left in rhythms]
    known = (
        shoppers.select("shopper_id", "kind", "store", "favourites")
        .with_columns(day=pl.Series(dates, dtype=pl.List(pl.Int64)))
        .explode("day", empty_as_null=False)
    )
    guest_count = int(np.ceil(len(known) * _GUEST_VISITS)) + 1
    guests = pl.DataFrame(
        {"kind": _by_share(plan.kinds, guest_count, rng), "day": rng.integers(days, size=guest_count)}
    )
    visits = pl.concat([known, guests], how="diagonal")
    count = len(visits)
    away = pl.Series(rng.random(count) < _AWAY_FROM_HOME_STORE) | visits["store"].is_null()
    hours = rng.normal([plan.kinds[kind].hour for kind in visits["kind"]], 1.5).clip(7, 22)
    return visits.with_columns(
        store=pl.when(away).then(pl.Series(_by_share(plan.stores, count, rng))).otherwise("store"),
        day=pl.col("day") + pl.Series(hours / 24),
    )


def _dates(kind: Kind, interval: float, joined: float, left: float, rng: np.random.Generator) -> list[int]:
    ample = int(2 * (left - joined) / interval) + 10
    gaps = rng.gamma(kind.regularity, interval / kind.regularity, ample)
    gaps[0] *= rng.random()  # The records open at an arbitrary point of the rhythm.
    dates = joined + np.cumsum(gaps)
    return sorted({int(date) for date in dates[dates < left]})


def _by_share(choices: Mapping[str, Kind | Store], count: int, rng: np.random.Generator) -> list[str]:
    names = list(choices)
    shares = [choice.share for choice in choices.values()]
    return [names[index] for index in rng.choice(len(names), count, p=shares)]
