"""Train the propensity model on a shop's stored history."""

import numpy as np

from app.artifacts.bundle import Bundle
from app.core.baskets import TrainingData
from app.core.catalogue import Catalogue
from app.propensity.history import RECENCY
from training.propensity.config import Config
from training.propensity.examples import MIN_PER_OUTCOME, Examples
from training.propensity.snapshots import Snapshots
from training.propensity.trainer import HoldoutSplit, fit_and_evaluate, one_thread, random_split
from training.run import Run, TrainedModel

_ENOUGH_SHOPPERS = 30


@one_thread()
def train_shoppers(
    sales: TrainingData, catalogue: Catalogue, horizon_days: int, config: Config, run: Run
) -> TrainedModel:
    snapshots = Snapshots(sales, catalogue, horizon_days)
    examples = snapshots.examples(config.max_rows, run)
    model, metrics, summary = fit_and_evaluate(examples, _holdout(snapshots, examples, run), config, run)
    absences = examples.rows[:, RECENCY]
    longest = float(absences[np.isfinite(absences)].max(initial=0)) + horizon_days
    # Shoppers with no dated purchase count as long gone, unless there were enough to learn about them.
    learned = len(np.unique(examples.groups[np.isinf(absences)])) >= _ENOUGH_SHOPPERS
    bundle = Bundle(
        {"traits": snapshots.item_features.at(snapshots.newest)},
        {
            "horizon_days": horizon_days,
            "items": sales.items,
            "opening": snapshots.first_day,
            "longest_absence": longest,
            "unknown_absence": longest if learned else 2 * longest,
        },
        {"model": model.bundle()},
    )
    shoppers = len(np.unique(examples.groups))
    summary.insert(0, f"It learned who buys within {horizon_days} days from {shoppers:,} shoppers.")
    return TrainedModel(
        bundle, {"horizon_days": horizon_days, "snapshots": len(snapshots.dates)} | metrics, summary
    )


def _holdout(snapshots: Snapshots, examples: Examples, run: Run) -> HoldoutSplit:
    """Predict the newest snapshot from outcomes that were known on its date, if history is long enough."""
    dates = snapshots.dates
    train = examples.take(dates[examples.periods] + snapshots.horizon_days <= dates[0])
    test = examples.take(examples.periods == 0)
    if train.minority_count >= MIN_PER_OUTCOME and len(train) >= len(test):
        return HoldoutSplit(train, test, "the newest snapshot, predicted from earlier ones")
    return random_split(examples, run, "a random fifth of the shoppers, on the newest snapshot")
