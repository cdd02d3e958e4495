"""The simulated grocer's products, meals, stores and kinds of shopper, read from grocer.toml."""

import tomllib
from dataclasses import dataclass
from importlib.resources import files

import numpy as np
import polars as pl

from app.core.arrays import Floats


@dataclass(frozen=True)
class Store:
    share: float
    tastes: dict[str, float]


@dataclass(frozen=True)
class Kind:
    share: float
    interval: float
    regularity: float
    browsing: float
    cooking: float
    hour: float
    meals: list[str]
    tastes: dict[str, float]


@dataclass(frozen=True)
class Plan:
    catalogue: pl.DataFrame
    appeal: Floats  # per item; zero for those that sell only in season
    meals: dict[str, list[str]]
    seasons: dict[str, list[int]]
    stores: dict[str, Store]
    kinds: dict[str, Kind]

    def item_chances(self, kind: str, store: str) -> Floats:
        """What this kind of shopper picks up while browsing this store."""
        weights = self.appeal.copy()
        for tastes in (self.kinds[kind].tastes, self.stores[store].tastes):
            weights *= [tastes.get(category, 1) for category in self.catalogue["category"]]
        return weights / float(weights.sum())

    def meal_chances(self, kind: str) -> Floats:
        weights: Floats = np.array([8.0 if meal in self.kinds[kind].meals else 1.0 for meal in self.meals])
        return weights / float(weights.sum())


def read_plan() -> Plan:
    text = tomllib.loads(files(__package__).joinpath("grocer.toml").read_text("utf-8"))
    rows, appeal = [], []
    for category, products in text["shelves"].items():
        for rank, (item, (pack, price)) in enumerate(products.items(), 1):
            rows.append((item, f"{item.replace('-', ' ').capitalize()} {pack}".strip(), category, price))
            # Zipf's law within a category, and wider categories draw more of the trade.
            appeal.append(0 if item in text["seasons"] else len(products) / rank**1.2)
    return Plan(
        pl.DataFrame(rows, ["item", "name", "category", "price"], orient="row"),
        np.array(appeal),
        text["meals"],
        text["seasons"],
        {name: Store(**store) for name, store in text["stores"].items()},
        {name: Kind(**kind) for name, kind in text["kinds"].items()},
    )
