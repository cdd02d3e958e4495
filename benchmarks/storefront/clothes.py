"""A simulated clothes shop, to show what a product's sizes learn from each other."""

from typing import NamedTuple

import numpy as np
import polars as pl

from app.baskets.item_index import ItemIndex
from app.baskets.query import Ordering, Query
from app.baskets.recommender.scorer import DefaultRecommender
from app.core.baskets import TrainingData
from app.core.catalogue import Item
from app.database.bulk import training_data_from_lines
from benchmarks.common import hardware, print_table
from training.baskets.config import RecommenderConfig
from training.baskets.recommender.trainer import train_recommender
from training.run import Run

SIZES = {"XXS": 1, "XS": 4, "S": 18, "M": 32, "L": 26, "XL": 12, "XXL": 5, "3XL": 2}
"""With the percentage of shoppers who wear each."""
_PARTNERS = 3


class ClothesShop(NamedTuple):
    sales: TrainingData
    catalogue: dict[str, Item]
    partners: dict[str, set[str]]
    """The products that are worn with each."""


def simulate(products: int, orders: int, seed: int = 0) -> ClothesShop:
    """An order is a product, some of its partners and a stray one, all in one size. SKUs are barcodes."""
    rng = np.random.default_rng(seed)
    skus = rng.choice(10**9, (products, len(SIZES)), replace=False).astype(str)
    appeal = (np.arange(products) + 10.0) ** -0.8
    appeal /= appeal.sum()
    partners = (np.arange(products)[:, None] + rng.integers(1, products, (products, _PARTNERS))) % products
    rows = []
    for order, size in enumerate(rng.choice(len(SIZES), orders, p=np.array([*SIZES.values()]) / 100)):
        first, stray = rng.choice(products, 2, p=appeal)
        bought = {first, stray, *partners[first][rng.random(_PARTNERS) < 0.3]}
        rows += [(str(order), str(skus[product, size])) for product in bought]
    lines = pl.DataFrame(rows, ["transaction_id", "item"], orient="row")
    catalogue = {
        str(skus[product, at]): Item(f"Style{product} - {size}", group=f"style-{product}")
        for product in range(products)
        for at, size in enumerate(SIZES)
    }
    worn_with = {f"style-{one}": {f"style-{other}" for other in row} for one, row in enumerate(partners)}
    return ClothesShop(training_data_from_lines(lines), catalogue, worn_with)


def partners_found(shop: ClothesShop, with_groups: bool, config: RecommenderConfig) -> dict[str, float]:
    """By the size in the cart: the share of its product's partners among five entries, one to a product."""
    known = {
        item: entry if with_groups else entry._replace(group=None) for item, entry in shop.catalogue.items()
    }
    bundle = train_recommender(shop.sales, known, config, Run()).bundle
    item_index = ItemIndex(shop.sales.items, shop.catalogue)
    groups = [str(entry.group) for entry in item_index.entries]
    queries = [
        Query(
            item_index.codes([item]),
            5,
            np.array(item_index.variants[group], np.int32),
            ordering=Ordering(one_per_group=True),
        )
        for item, group in zip(item_index.items, groups, strict=True)
    ]
    found: dict[str, list[float]] = {size: [] for size in SIZES}
    for entry, ranking in zip(
        item_index.entries, DefaultRecommender(bundle, item_index).recommend(queries, None, 0), strict=True
    ):
        wanted = shop.partners[str(entry.group)]
        found[str(entry.name).split()[-1]].append(
            len(wanted & {groups[code] for code in ranking.items}) / len(wanted)
        )
    return {size: float(np.mean(shares)) for size, shares in found.items()}


def main() -> None:
    print(f"{hardware()}\n")
    shop = simulate(products=300, orders=6_000)
    rows = (
        (title, partners_found(shop, groups, RecommenderConfig()))
        for title, groups in (("Names alone", False), ("With groups", True))
    )
    print_table(
        ["Size in the cart", *SIZES],
        ([title, *(f"{v:.2f}" for v in found.values())] for title, found in rows),
    )


if __name__ == "__main__":
    main()
