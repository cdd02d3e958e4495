"""Replays the newest tenth day by day: Pannier refreshed each night, beside EASE retrained each night."""

import sys
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

import numpy as np

from app.artifacts.bundle import Bundle
from app.baskets.item_index import ItemIndex
from app.baskets.recommender.scorer import DefaultRecommender
from app.core.baskets import TrainingData
from benchmarks.common import hardware, parser, print_table, read_training_data
from benchmarks.recommend.peers import PEERS
from benchmarks.recommend.split import Split, split
from training.baskets.config import GeneratorConfig, RecommenderConfig
from training.baskets.counts import count
from training.baskets.model import train_default_baskets
from training.baskets.refresh import refreshed
from training.run import Run

SETS = ("online-retail", "ta-feng")
RETRAINED = ("EASE", "EASE + own history")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    options = arguments.parse_args()
    figures = [replay(read_training_data(options.data / f"{name}.parquet")) for name in options.sets]
    print(f"{hardware()}\n")
    print_table(
        ["NDCG@10", *options.sets], ([row, *(f"{one[row]:.3f}" for one in figures)] for row in figures[0])
    )


def replay(sales: TrainingData) -> dict[str, float]:
    """Each method sees the orders up to the night before, and is asked about the same carts."""
    sales = sales.take(np.flatnonzero(sales.baskets.sizes))
    first = split(sales)
    validation = split(first.past)
    settings = {name: PEERS[name].tune(validation) for name in RETRAINED}
    trained = train_default_baskets(
        first.past, {}, RecommenderConfig(), GeneratorConfig(max_steps=1), Run()
    ).bundle
    start = len(first.past.baskets)
    nights = start + 1 + np.flatnonzero(np.diff(np.floor(sales.baskets.day[start:])))
    scores, weights = defaultdict[str, list[float]](list), []
    for cut, end in pairwise([start, *nights.tolist(), len(sales.baskets)]):
        day = replace(split(sales.take(np.arange(end)), cut=cut), cart_count=2 * (end - cut))
        if not day.partials:
            continue
        weights.append(len(day.partials))
        for name in RETRAINED:
            scores[f"{name}, retrained nightly"].append(day.score(PEERS[name].fit(day, **settings[name])))
        recommender = _refreshed(trained, day)
        for title, shoppers in (("Pannier", False), ("Pannier, shopper known", True)):
            scores[f"{title}, refreshed nightly"].append(day.rank(recommender, shoppers))
        print(f"{end - start:,} of {len(sales.baskets) - start:,} orders", file=sys.stderr, flush=True)
    return {row: float(np.average(daily, weights=weights)) for row, daily in scores.items()}


def _refreshed(trained: Bundle, day: Split) -> DefaultRecommender:
    bundle = refreshed(trained, count(day.past, {}, RecommenderConfig().neighbours, None), day.past)
    return DefaultRecommender(
        bundle.parts["recommender"], ItemIndex(day.past.items, {}, bundle.arrays["dormant"])
    )


if __name__ == "__main__":
    main()
