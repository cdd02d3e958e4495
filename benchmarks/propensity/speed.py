"""How long the propensity models take to train, and to score shoppers from their histories."""

import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np

from app.core.arrays import gather
from app.core.baskets import Histories
from app.importer.options import FileOptions
from app.importer.tables import read_table
from app.propensity.shoppers import ShopperScorer
from benchmarks.common import hardware, parser, print_table, read_training_data
from benchmarks.propensity.splits import SHOPS, TABLES
from training.propensity.config import PropensityConfig
from training.propensity.shoppers import train_shoppers
from training.propensity.tables import train_table
from training.propensity.trainer import one_thread
from training.run import Run

_Result = TypeVar("_Result")
_SCORED = 4_000


def timed(job: Callable[[], _Result]) -> tuple[_Result, float]:
    start = time.perf_counter()
    return job(), time.perf_counter() - start


def microseconds_a_shopper(scorer: ShopperScorer, everyone: Histories, batch: int) -> float:
    """On one core, with the histories already in memory."""
    chosen = np.random.default_rng(0).permutation(len(everyone))[:_SCORED]
    clock, batches = everyone.baskets.day.max(), []
    for shoppers in np.array_split(chosen, len(chosen) // batch):
        bounds, entries = gather(everyone.bounds, shoppers)
        batches.append((Histories(everyone.baskets.take(entries), bounds), np.full(len(shoppers), clock)))
    scorer.score(*batches[0])
    with one_thread():
        return timed(lambda: [scorer.score(*request) for request in batches])[1] / len(chosen) * 1e6


def main() -> None:
    data = parser(__doc__).parse_args().data
    print(hardware(), end="\n\n")
    rows = []
    for name, (file, horizon_days) in SHOPS.items():
        sales = read_training_data(data / file)
        trained, seconds = timed(partial(train_shoppers, sales, {}, horizon_days, PropensityConfig(), Run()))
        scorer, everyone = ShopperScorer(trained.bundle), sales.baskets.by_shopper()
        costs = [f"{microseconds_a_shopper(scorer, everyone, batch):.0f}" for batch in (1, 16, 1_000)]
        rows.append([name, f"{seconds:.0f}", *costs])
    for name, (file, label) in TABLES.items():
        columns = read_table(data / file, FileOptions())
        _, seconds = timed(partial(train_table, columns, label, None, (), PropensityConfig(), Run()))
        rows.append([name, f"{seconds:.0f}", "", "", ""])
    print_table(["Data", "Training, s", "µs a shopper: alone", "in 16s", "in 1,000s"], rows)


if __name__ == "__main__":
    main()
