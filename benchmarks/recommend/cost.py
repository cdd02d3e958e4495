"""What the recommender costs to train and to ask, without the store or HTTP."""

import resource
import time

import numpy as np
from threadpoolctl import threadpool_limits

from app.baskets.recommender.scorer import DefaultRecommender
from app.baskets.shelf import Shelf
from app.ledger import Sales
from training.baskets.evaluation import K
from training.baskets.recommender.config import RecommenderConfig
from training.baskets.recommender.moments import Batch, Timeline, anonymous, draw_moments, in_batches
from training.baskets.recommender.trainer import train_recommender
from training.run import Run

_REQUESTS = 3_200


def cost(sales: Sales) -> dict[str, str]:
    """The memory is the process's peak, so ask for this part and one data set at a time."""
    start = time.perf_counter()
    bundle = train_recommender(sales, {}, RecommenderConfig(), Run()).bundle
    figures = {
        "Training, evaluation included": f"{time.perf_counter() - start:.0f} s",
        "Peak memory": f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB",
    }
    recommender, ledger = DefaultRecommender(bundle, Shelf(sales.items, {})), sales.ledger.purchases()
    rng, timeline = np.random.default_rng(0), Timeline(ledger)
    entries = rng.integers(len(ledger), size=_REQUESTS)
    moments = draw_moments(ledger, entries, ledger.sizes[entries] // 2 + 1, rng)

    def each(batches: list[Batch]) -> str:
        with threadpool_limits(1):
            start = time.perf_counter()
            for batch in batches:
                recommender.recommend(*batch)
        return f"{(time.perf_counter() - start) / _REQUESTS * 1e6:.0f} µs"

    for size, manner in ((1, "alone"), (16, "in batches of 16")):
        batches = list(in_batches(moments, size))
        figures[f"An anonymous request, {manner}"] = each([anonymous(batch, K) for batch in batches])
        figures[f"With a shopper, {manner}"] = each(
            [timeline.known(batch, K, len(ledger)) for batch in batches]
        )
    return figures
