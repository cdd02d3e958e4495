"""Items with no sales: a tenth of the items lose their past, and keep only their name and category."""

import zipfile
from pathlib import Path

import numpy as np
import polars as pl

from app.baskets.item_index import ItemIndex
from app.baskets.recommender.scorer import DefaultRecommender
from app.core.baskets import TrainingData
from app.core.catalogue import Catalogue, Item
from benchmarks.recommend.split import split
from training.baskets.config import RecommenderConfig
from training.baskets.evaluation import K, ndcg
from training.baskets.recommender.partial_baskets import PartialBasket, anonymous
from training.baskets.recommender.trainer import train_recommender
from training.run import Run


def read_catalogue(data: Path, name: str) -> Catalogue:
    """Empty where the source says nothing about its items."""
    if name == "groceries":
        rows = pl.read_csv(data / "groceries-items.csv").select("item", name="item", category="subcategory")
    elif name == "online-retail":
        lines = pl.read_csv(data / "raw/online-retail.csv.gz", infer_schema=False).drop_nulls("Description")
        rows = lines.select(item=pl.col("StockCode").str.to_uppercase(), name="Description", category=None)
    elif name == "ta-feng":
        with zipfile.ZipFile(data / "raw/ta-feng.csv.zip") as archive:
            lines = pl.read_csv(archive.read(archive.namelist()[0]), infer_schema=False)
        rows = lines.select(item="PRODUCT_ID", name=None, category="PRODUCT_SUBCLASS")
    else:
        return {}
    return {item: Item(*entry) for item, *entry in rows.unique("item", keep="first").iter_rows()}


def new_items(sales: TrainingData, catalogue: Catalogue) -> dict[str, str]:
    """Each figure is NDCG with the catalogue's new items, and in brackets when they are ignored."""
    rng = np.random.default_rng(0)
    shop = split(sales, rng.random(len(sales.items)) < 0.1)
    trained, listed = len(shop.past.items), {item: catalogue.get(item, Item()) for item in shop.items}
    bundle = train_recommender(shop.past, listed, RecommenderConfig(), Run()).bundle
    using = DefaultRecommender(bundle, ItemIndex(shop.past.items, listed))
    ignoring = DefaultRecommender(bundle, ItemIndex(shop.past.items, {}))

    def both(partials: list[PartialBasket]) -> str:
        answers = (
            using.recommend(*anonymous(partials, K)),
            ignoring.recommend(*anonymous(shop.known(partials), K)),
        )
        return "{:.3f} ({:.3f})".format(
            *(ndcg([a.items for a in found], partials).mean() for found in answers)
        )

    new = np.arange(trained, len(shop.items), dtype=np.int32)
    in_cart = [m._replace(cart=m.cart[m.cart >= trained]) for m in shop.partials if m.cart[-1] >= trained]
    wanted = [m._replace(rest=m.rest[m.rest >= trained]) for m in shop.partials if m.rest.max() >= trained]
    ranked = using.recommend([query._replace(only=new) for query in anonymous(wanted, K).queries], None, 0)
    by_chance = [rng.permutation(np.setdiff1d(new, partial.cart))[:K] for partial in wanted]
    among_new = (ndcg(lists, wanted).mean() for lists in ([answer.items for answer in ranked], by_chance))
    return {
        "Cart of only new items": both(in_cart),
        "Ranking the new items": "{:.3f} ({:.3f})".format(*among_new),
        "All carts": both(shop.partials),
    }
