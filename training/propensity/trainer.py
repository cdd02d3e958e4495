"""From examples to a model with its figures: an evaluation on held-out rows, then a fit on them all."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from app.propensity.model import Model
from training.propensity.config import Config, Mask, PaperPropensityConfig
from training.propensity.curves import Callback, LearningCurve
from training.propensity.ensemble import fit_ensemble
from training.propensity.evaluation import figures, logistic_regression
from training.propensity.examples import Examples, sample
from training.propensity.paper import fit_paper
from training.propensity.profiles import profiles
from training.run import Run

_PROFILED_CELLS = 2_000_000


@dataclass(frozen=True)
class HoldoutSplit:
    """A split that no choice of the training has seen."""

    train: Examples
    test: Examples
    method: str


@contextmanager
def one_thread() -> Iterator[None]:
    """Its steps are so short that a second thread gains little, and loses tenfold beside a busy process."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(threads)


def random_split(examples: Examples, run: Run, method: str) -> HoldoutSplit:
    test = examples.folds(5, run.rng("trial")) == 0
    return HoldoutSplit(examples.take(~test), examples.take(test & (examples.periods == 0)), method)


def _fit(
    examples: Examples, config: Config, mask: Mask, run: Run, stage: str, callback: Callback | None = None
) -> Model:
    if isinstance(config, PaperPropensityConfig):
        return fit_paper(examples, config, mask, run, stage, callback)[0]
    return fit_ensemble(examples, config, mask, run, stage, callback)


def fit_and_evaluate(
    examples: Examples, holdout: HoldoutSplit, config: Config, run: Run
) -> tuple[Model, dict[str, Any], list[str]]:
    """The model, its metrics and a summary."""
    mask = config.mask if isinstance(config, PaperPropensityConfig) else "alternating"
    metrics = _evaluate(holdout, config, mask, run)
    model = _fit(examples, config, mask, run, "Training the propensity network")
    newest = examples.take(examples.periods == 0)
    profiled = sample(len(newest), _PROFILED_CELLS // len(examples.columns), run.rng("profiles"))
    metrics["segments"] = profiles(model, newest.take(profiled))
    for segment in metrics["segments"]:
        segment["size"] = round(segment["size"] * len(newest) / len(profiled))
    return model, {"examples": len(examples), "features": len(examples.columns)} | metrics, _summary(metrics)


def _evaluate(holdout: HoldoutSplit, config: Config, mask: Mask, run: Run) -> dict[str, Any]:
    train, test = holdout.train, holdout.test
    split = {"method": holdout.method, "rows": len(test), "positives": int(test.labels.sum())}
    names = ("network", "dropout_twin", "logistic_regression", "base_rate")
    metrics: dict[str, Any] = {"held_out": split} | dict.fromkeys(names)
    if not test.minority_count or not train.minority_count:
        return metrics
    variants = {"network": mask}
    if isinstance(config, PaperPropensityConfig):  # the paper compares its mask with dropout
        variants["dropout_twin"] = "dropout"
    for name, kind in variants.items():
        curve = LearningCurve(train, test, run.rng("curves"))
        model = _fit(train, config, kind, run, "Testing the propensity network", curve)
        metrics[name] = figures(test.labels, model.score(test.rows).probabilities)
        metrics[name]["learning_curve"] = curve.points
    linear = logistic_regression(train, test.rows, run.rng("logistic"))
    base_rate = np.full(len(test), train.labels[train.periods == train.periods.min()].mean())
    return metrics | {
        "logistic_regression": figures(test.labels, linear),
        "base_rate": figures(test.labels, base_rate),
    }


def _summary(metrics: dict[str, Any]) -> list[str]:
    own = metrics["network"]
    test = metrics["held_out"]
    segments = f"It found {len(metrics['segments'])} segments."
    if own is None:
        return ["The held-out rows all had one outcome, so its accuracy could not be measured.", segments]
    low, high = own["auc_interval"]
    return [
        f"On {test['rows']:,} held-out examples its AUC is {own['auc']:.3f} ({low:.3f} to {high:.3f}); "
        f"logistic regression has {metrics['logistic_regression']['auc']:.3f}, and guessing 0.5.",
        f"The tenth it ranks highest buys {own['top_decile_lift']:.1f} times as often as the average.",
        segments,
    ]
