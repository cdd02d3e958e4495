"""Substitutes: the share of ten similar items that are of the same kind, for each signal and for peers."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import scipy.sparse as sp
from implicit.cpu.als import AlternatingLeastSquares

from app.artifacts.bundle import Bundle
from app.baskets.item_index import ItemIndex
from app.baskets.recommender.scorer import DefaultRecommender
from app.baskets.similar.substitutes import Substitutes
from app.core.arrays import Floats
from app.core.baskets import TrainingData
from app.core.catalogue import Catalogue, Item
from app.database.bulk import training_data_from_lines
from benchmarks.common import hardware, parser, print_table
from training.baskets.config import RecommenderConfig
from training.baskets.items import usual_prices
from training.baskets.model import capped_per_buyer
from training.baskets.recommender.trainer import train_recommender
from training.baskets.similar import by_buyer, fit_similar
from training.run import Run

Scorer = Callable[[int], Floats]
_ASKED, _MIN_SALES, _K = 1_000, 20, 10


def read_ta_feng(data: Path) -> tuple[TrainingData, list[str]]:
    """With scrambled ids, since a barcode tells the maker, and each item's subclass."""
    lines = pl.read_parquet(data / "ta-feng.parquet")
    subclass = dict(pl.read_csv(data / "ta-feng-items.csv", infer_schema=False)["item", "category"].rows())
    ids = {item: "x" + hashlib.sha256(item.encode()).hexdigest()[:12] for item in lines["item"].unique()}
    sales = training_data_from_lines(lines.with_columns(pl.col("item").replace_strict(ids)))
    kinds = {scrambled: subclass.get(item, item) for item, scrambled in ids.items()}
    return capped_per_buyer(sales), [kinds[item] for item in sales.items]


def peers(sales: TrainingData) -> Iterator[tuple[str, Scorer]]:
    baskets = sales.baskets.matrix(len(sales.items))
    sold = baskets.sum(0)
    for side, sets in (("baskets", baskets), ("shoppers", by_buyer(sales))):
        columns = sp.csr_array(sets.T.multiply(np.maximum(sets.sum(0), 1)[:, None] ** -0.5))
        yield f"Cosine over {side}", _cosines(columns, sold)
        als = AlternatingLeastSquares(128, regularization=100, alpha=30, iterations=10, random_state=0)
        als.fit(sp.csr_matrix(sets), show_progress=False)
        yield f"`implicit` ALS over {side}", _cosines(als.item_factors / als.item_norms[:, None], sold)


def _cosines(rows: Floats | sp.csr_array, sold: Floats) -> Scorer:
    """Every peer does better when items of few sales are held back, as Pannier holds them back."""

    def scores(item: int) -> Floats:
        row = rows[[item]]
        return np.asarray((rows @ (row.toarray() if sp.issparse(row) else row)[0]) * sold / (sold + 10))  # type: ignore[union-attr]

    return scores


def own(sales: TrainingData, kinds: list[str]) -> Iterator[tuple[str, Scorer]]:
    trained = train_recommender(sales, {}, RecommenderConfig(), Run()).bundle
    vectors = trained.parts["autoencoder"].arrays["vectors"]

    def fit(autoencoder: Floats | None, factors: bool = True, smooth: bool = True) -> Bundle:
        return fit_similar(sales, autoencoder, np.random.default_rng(0), factors=factors, smooth=smooth)

    def scorer(bundle: Bundle, catalogue: Catalogue, amounts: bool = True) -> Scorer:
        item_index = ItemIndex(sales.items, catalogue, None, usual_prices(sales) if amounts else None)
        recommender = DefaultRecommender(trained, item_index)
        bundle = replace(bundle, arrays={**bundle.arrays, "habits": bundle.arrays["habits"] * amounts})
        substitutes = Substitutes(bundle, item_index, recommender.demand, recommender.graph)
        return partial(substitutes.scores, others=np.arange(len(sales.items), dtype=np.int32))

    yield "The auto-encoder's vectors", scorer(fit(vectors, factors=False, smooth=False), {}, amounts=False)
    yield "Factors of baskets and shoppers", scorer(fit(None, smooth=False), {}, amounts=False)
    yield "Both", scorer(both := fit(vectors, smooth=False), {}, amounts=False)
    yield "… with prices and habits", scorer(both, {})
    yield "… and smoothing: **Pannier**", scorer(whole := fit(vectors), {})
    yield "Pannier without the auto-encoder", scorer(fit(None), {})
    for title, digits in (("departments", 2), ("classes", 4)):
        catalogue = {
            item: Item(category=kind[:digits]) for item, kind in zip(sales.items, kinds, strict=True)
        }
        yield f"Pannier, told the {len({kind[:digits] for kind in kinds})} {title}", scorer(whole, catalogue)


def main() -> None:
    sales, kinds = read_ta_feng(parser(__doc__).parse_args().data)
    kind = np.array(kinds)
    sold = np.bincount(sales.baskets.items, minlength=len(kind))
    asked = np.random.default_rng(1).choice(np.flatnonzero(sold >= _MIN_SALES), _ASKED, replace=False)

    def same_kind(scorer: Scorer, item: int) -> float:
        scores = scorer(item)
        scores[item] = -np.inf
        return float(np.mean(kind[np.argpartition(-scores, _K)[:_K]] == kind[item]))

    print(f"{hardware()}\n")
    methods = (method for source in (peers(sales), own(sales, kinds)) for method in source)
    rows = (
        [title, f"{np.mean([same_kind(scorer, item) for item in asked]):.3f}"] for title, scorer in methods
    )
    print_table(["Method", "Same subclass"], rows)


if __name__ == "__main__":
    main()
