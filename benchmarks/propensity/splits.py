"""The public data sets as examples to train on and examples to test on."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from app.core.baskets import TrainingData
from app.importer.options import FileOptions
from app.importer.tables import read_table
from training.propensity.config import PropensityConfig
from training.propensity.examples import Examples
from training.propensity.snapshots import Snapshots
from training.propensity.tables import examples_of, read_labels
from training.run import Run

TABLES = {
    "Online Shoppers": ("online-shoppers.csv", "Revenue"),
    "Bank Marketing": ("bank-marketing.parquet", "y"),
}
SHOPS = {"Online Retail": ("online-retail.parquet", 30), "Ta-Feng": ("ta-feng.parquet", 14)}


def table_split(data: Path, name: str, run: Run) -> tuple[Examples, Examples]:
    """Three quarters of the rows and the other quarter, drawn by the run's seed."""
    file, label = TABLES[name]
    columns = read_table(data / file, FileOptions())
    labelled, labels, _ = read_labels(columns.pop(label), label, None)
    examples, _ = examples_of({name: cells[labelled] for name, cells in columns.items()}, labels, (), run)
    held = examples.folds(4, run.rng("benchmark")) == 0
    return examples.take(~held), examples.take(held)


def history_split(sales: TrainingData, horizon_days: int, run: Run) -> tuple[Examples, Examples]:
    """What training makes of all but the last horizon, and every shopper known when that horizon began."""
    baskets = sales.baskets
    past = baskets.take(np.flatnonzero(baskets.day <= baskets.day[-1] - horizon_days))
    lines = len(past.items)
    earlier = replace(sales, baskets=past, quantities=sales.quantities[:lines], prices=sales.prices[:lines])
    everything = Snapshots(sales, {}, horizon_days).examples(10**9, run)
    seen = Snapshots(earlier, {}, horizon_days).examples(PropensityConfig().max_rows, run)
    return seen, everything.take(everything.periods == 0)
