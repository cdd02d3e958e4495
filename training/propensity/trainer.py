"""From examples to a model with its figures: a trial on held-out rows, then a fit on them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from app.propensity.model import Model
from training.propensity.config import Config, Mask, PaperPropensityConfig
from training.propensity.curves import Curves, Watch
from training.propensity.ensemble import fit_ensembles
from training.propensity.evaluation import figures, logistic_regression
from training.propensity.examples import Examples, sample
from training.propensity.paper import fit_paper
from training.propensity.profiles import profiles
from training.run import Run

_PROFILED_CELLS = 2_000_000


@dataclass(frozen=True)
class Trial:
    """A split that no choice of the training has seen."""

    seen: Examples
    held: Examples
    method: str


def random_trial(examples: Examples, run: Run, method: str) -> Trial:
    held = examples.folds(5, run.rng("trial")) == 0
    return Trial(examples.take(~held), examples.take(held & (examples.periods == 0)), method)


def _fit(
    examples: Examples,
    config: Config,
    kinds: Sequence[Mask],
    run: Run,
    stage: str,
    watch: Watch | None = None,
) -> list[Model]:
    if isinstance(config, PaperPropensityConfig):
        return fit_paper(examples, config, kinds, run, stage, watch)
    return fit_ensembles(examples, config, kinds, run, stage, watch)


def train(
    examples: Examples, trial: Trial, config: Config, run: Run
) -> tuple[Model, dict[str, Any], list[str]]:
    """The model, its metrics and a summary."""
    mask = config.mask if isinstance(config, PaperPropensityConfig) else "alternating"
    metrics = _try(trial, config, mask, run)
    model = _fit(examples, config, [mask], run, "Training the propensity network")[0]
    newest = examples.take(examples.periods == 0)
    profiled = sample(len(newest), _PROFILED_CELLS // len(examples.columns), run.rng("profiles"))
    metrics["segments"] = profiles(model, newest.take(profiled))
    for segment in metrics["segments"]:
        segment["size"] = round(segment["size"] * len(newest) / len(profiled))
    return model, {"examples": len(examples), "features": len(examples.columns)} | metrics, _summary(metrics)


def _try(trial: Trial, config: Config, mask: Mask, run: Run) -> dict[str, Any]:
    seen, held = trial.seen, trial.held
    split = {"method": trial.method, "rows": len(held), "positives": int(held.labels.sum())}
    names = ("network", "dropout_twin", "logistic_regression", "base_rate")
    if not held.rarer or not seen.rarer:
        return {"held_out": split} | dict.fromkeys(names)
    curves = Curves(seen, held, run.rng("curves"))
    twins = _fit(seen, config, [mask, "dropout"], run, "Testing the propensity network", curves.watch)
    chances = [model.score(held.rows).probabilities for model in twins]
    chances.append(logistic_regression(seen, held.rows, run.rng("logistic")))
    chances.append(np.full(len(held), seen.labels[seen.periods == seen.periods.min()].mean()))
    found = [figures(held.labels, chance) for chance in chances]
    for twin, points in curves.points.items():
        found[twin]["learning_curve"] = points
    return {"held_out": split} | dict(zip(names, found, strict=True))


def _summary(metrics: dict[str, Any]) -> list[str]:
    own, held = metrics["network"], metrics["held_out"]
    segments = f"It found {len(metrics['segments'])} segments."
    if own is None:
        return ["The held-out rows all had one outcome, so its accuracy could not be measured.", segments]
    low, high = own["auc_interval"]
    return [
        f"On {held['rows']:,} held-out examples its AUC is {own['auc']:.3f} ({low:.3f} to {high:.3f}); "
        f"logistic regression has {metrics['logistic_regression']['auc']:.3f}, and guessing 0.5.",
        f"The tenth it ranks highest buys {own['top_decile_lift']:.1f} times as often as the average.",
        segments,
    ]
