"""Figures on held-out rows, and the plain baselines that they stand beside."""

import warnings
from typing import Any

import numpy as np
from scipy.special import expit
from scipy.stats import rankdata
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, log_loss

from app.core.arrays import Bools, Floats, Ints
from training.propensity.calibration import calibrate
from training.propensity.encoding import encode
from training.propensity.examples import Examples, sample

_BINS = 10


def figures(labels: Bools, chances: Floats) -> dict[str, Any]:
    """Takes rows of both outcomes."""
    area, error = auc(labels, chances)
    deciles = _deciles(chances)
    sizes = np.bincount(deciles)
    used = np.flatnonzero(sizes)
    predicted, observed = (np.bincount(deciles, values)[used] / sizes[used] for values in (chances, labels))
    result = {
        "auc": area,
        "pr_auc": average_precision_score(labels, chances),
        "log_loss": log_loss(labels, chances.clip(1e-8, 1 - 1e-8)),
        "predicted_over_observed": chances.mean() / labels.mean(),
        "calibration_error": np.abs(predicted - observed) @ sizes[used] / len(labels),
        "top_decile_lift": _top_rate(labels, chances) / labels.mean(),
    }
    return {name: round(float(value), 4) for name, value in result.items()} | {
        "auc_interval": [round(float(np.clip(area + side * error, 0, 1)), 4) for side in (-1.96, 1.96)],
        "calibration": [
            {"rows": int(size), "predicted": round(float(said), 4), "observed": round(float(seen), 4)}
            for size, said, seen in zip(sizes[used], predicted, observed, strict=True)
        ],
    }


def auc(labels: Bools, scores: Floats) -> tuple[float, float]:
    """The area under the ROC curve and DeLong's standard error of it."""
    ranks = rankdata(scores)
    # For each row, the share of the other outcome's rows that it outranks.
    positive, negative = ((ranks[own] - rankdata(scores[own])) / (~own).sum() for own in (labels, ~labels))
    # A handful of rows may agree by chance, so each outcome is given the doubt of one more row.
    variance = sum((shares.var() + 0.25 / len(shares)) / len(shares) for shares in (positive, negative))
    return float(positive.mean()), float(np.sqrt(variance))


def logistic_regression(examples: Examples, rows: Floats, rng: np.random.Generator) -> Floats:
    """Its chances for `rows`, from the network's own features: each number as a rank, each category apart."""
    encoded = encode(examples, 16)
    piecewise = encoded.piecewise
    # The ramps of one number are summed, which gives its rank.
    keys = np.where(encoded.rising, piecewise.column.numpy(), -1 - np.arange(len(piecewise.column)))
    firsts = np.flatnonzero(np.append(True, np.diff(keys) != 0))
    widths = np.diff(firsts, append=len(keys))

    def ranks(inputs: Floats) -> Floats:
        return np.add.reduceat(inputs, firsts, axis=1, dtype=np.float64) * np.where(widths > 1, 2 / widths, 1)

    chosen = sample(len(examples), encoded.affordable(50_000), rng)
    seen = examples.take(chosen)
    if not seen.minority_count:
        return np.full(len(rows), examples.labels.mean())
    inputs = ranks(encoded.inputs(chosen))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = LogisticRegression(max_iter=200).fit(inputs, seen.labels)
    slope, intercepts, _ = calibrate(fitted.decision_function(inputs), seen.labels, seen.periods)
    parts = np.array_split(rows, len(rows) // 2_000 + 1)
    logits = [
        fitted.decision_function(ranks(piecewise(encoded.knots.positions(part)).T.numpy())) for part in parts
    ]
    return np.asarray(expit(slope * np.concatenate(logits) + intercepts[0]))


def _deciles(chances: Floats) -> Ints:
    """Equal chances share a decile."""
    return np.asarray((rankdata(chances, "min") - 1) * _BINS // len(chances), np.int64)


def _top_rate(labels: Bools, chances: Floats) -> float:
    """The rate in the best tenth. Rows that tie at its edge fill the room left in equal parts."""
    room = max(1, len(labels) // _BINS)
    edge = np.sort(chances)[-room]
    above = chances > edge
    return float((labels[above].sum() + (room - above.sum()) * labels[chances == edge].mean()) / room)
