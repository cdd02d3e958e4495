"""Product pages of Online Retail under the widget's settings: how alike they are, and what that costs."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from app.artifacts.folder import FORMAT
from app.core.catalogue import Catalogue, Item
from app.database.connection import Database
from app.database.non_goods import is_non_goods
from app.serving.baskets_model import BasketsModel
from app.serving.kinds import StoredVersion
from app.serving.recommend import recommend
from app.serving.storefront.requests import RecommendRequest
from benchmarks.common import hardware, parser, print_table, read_training_data
from benchmarks.recommend.new_items import read_catalogue
from benchmarks.recommend.split import Split, split
from training.baskets.config import GeneratorConfig, RecommenderConfig
from training.baskets.evaluation import K, ndcg
from training.baskets.model import train_default_baskets
from training.baskets.recommender.partial_baskets import PartialBasket
from training.run import Run

SETTINGS: dict[str, dict[str, Any]] = {
    "Plain": {},
    "`variety` 0.3, as on a cart page": {"variety": 0.3},
    "`lift`": {"rank_by": "lift"},
    "`lift` and `variety` 0.5, as on a product page": {"rank_by": "lift", "variety": 0.5},
}
HEADER = ("Commonest item's share of pages", "Bags with only bags", "NDCG@10, one item", "NDCG@10, carts")
_SHOWN = 6


def train(shop: Split, catalogue: Catalogue) -> BasketsModel:
    trained = train_default_baskets(
        shop.past, catalogue, RecommenderConfig(), GeneratorConfig(max_steps=1), Run()
    )
    sold = {item: catalogue.get(item, Item()) for item in shop.past.items}
    sold = {
        item: entry._replace(recommendable=not is_non_goods(item, entry.name, False))
        for item, entry in sold.items()
    }
    return BasketsModel(StoredVersion("baskets", "", FORMAT, trained.bundle, ""), sold)


def figures(shop: Split, model: BasketsModel, options: dict[str, Any]) -> Iterator[str]:
    item_index, unused = model.item_index, cast(Database, None)  # anonymous carts need none

    def lists(carts: list[list[int]], k: int) -> list[list[int]]:
        requests = [
            RecommendRequest(items=[item_index.items[code] for code in cart], k=k, **options)
            for cart in carts
        ]
        answers = recommend(model, unused, requests)
        return [[item_index.code[entry["item"]] for entry in answer["recommendations"]] for answer in answers]

    pages = lists([[code] for code in range(item_index.trained_count)], _SHOWN)
    yield f"{Counter(code for page in pages for code in page).most_common(1)[0][1] / len(pages):.1%}"
    bags = {code for code, entry in enumerate(item_index.entries) if "BAG" in (entry.name or "").split()}
    yield f"{sum(bags.issuperset(pages[code]) for code in bags)} of {len(bags)}"

    carts, rng = shop.known(shop.partials), np.random.default_rng(0)
    mixed = (
        (partial.entry, rng.permutation(np.append(partial.cart, partial.rest))) for partial in shop.partials
    )
    single = shop.known([PartialBasket(entry, basket[:1], basket[1:]) for entry, basket in mixed])
    for partials in (single, carts):
        found = lists([partial.cart.tolist() for partial in partials], K)
        yield f"{ndcg([np.array(codes) for codes in found], partials).mean():.3f}"


def main() -> None:
    data = parser(__doc__).parse_args().data
    shop = split(read_training_data(data / "online-retail.parquet"))
    model = train(shop, read_catalogue(data, "online-retail"))
    print(f"{hardware()}\n")
    print_table(
        ["Settings", *HEADER],
        ([title, *figures(shop, model, options)] for title, options in SETTINGS.items()),
    )


if __name__ == "__main__":
    main()
