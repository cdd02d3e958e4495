"""What the recommender costs to train and to ask, without the database or HTTP."""

import resource
import time

import numpy as np
from threadpoolctl import threadpool_limits

from app.baskets.item_index import ItemIndex
from app.baskets.recommender.scorer import DefaultRecommender
from app.core.baskets import TrainingData
from training.baskets.config import RecommenderConfig
from training.baskets.evaluation import K
from training.baskets.recommender.partial_baskets import (
    HistoryLookup,
    RequestBatch,
    anonymous,
    draw,
    in_batches,
)
from training.baskets.recommender.trainer import train_recommender
from training.run import Run

_REQUESTS = 3_200


def cost(sales: TrainingData) -> dict[str, str]:
    """The memory is the process's peak, so ask for this part and one data set at a time."""
    start = time.perf_counter()
    bundle = train_recommender(sales, {}, RecommenderConfig(), Run()).bundle
    figures = {
        "Training, evaluation included": f"{time.perf_counter() - start:.0f} s",
        "Peak memory": f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB",
    }
    recommender, baskets = DefaultRecommender(bundle, ItemIndex(sales.items, {})), sales.baskets.purchases()
    rng, lookup = np.random.default_rng(0), HistoryLookup(baskets)
    entries = rng.integers(len(baskets), size=_REQUESTS)
    partials = draw(baskets, entries, baskets.sizes[entries] // 2 + 1, rng)

    def each(batches: list[RequestBatch]) -> str:
        with threadpool_limits(1):
            start = time.perf_counter()
            for batch in batches:
                recommender.recommend(*batch)
        return f"{(time.perf_counter() - start) / _REQUESTS * 1e6:.0f} µs"

    for size, manner in ((1, "alone"), (16, "in batches of 16")):
        batches = list(in_batches(partials, size))
        figures[f"An anonymous request, {manner}"] = each([anonymous(batch, K) for batch in batches])
        figures[f"With a shopper, {manner}"] = each(
            [lookup.known(batch, K, len(baskets)) for batch in batches]
        )
    return figures
