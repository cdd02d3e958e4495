"""Make log odds hold: one slope for all periods, and a level for each."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from app.core.arrays import Bools, Floats, Ints

_SLOPE_PRIOR = 4.0  # precision of the belief that the slope is 1
_DRIFT_PRIOR = 10.0  # precision of the belief that a period's level is that of the next
_TREND_HORIZONS = 4


class Calibration(NamedTuple):
    slope: float
    intercepts: Floats  # of the periods that have examples, newest first
    loss: float  # the mean log loss that is left, with the priors' penalty


def calibrate(logits: Floats, labels: Bools, periods: Ints) -> Calibration:
    periods = np.unique(periods, return_inverse=True)[1]
    centre = float(logits.mean())
    centred = logits.astype(np.float64) - centre
    # Each unknown is searched in units of its own uncertainty, which takes far fewer steps.
    unit = (np.append(centred @ centred, np.bincount(periods)) / 8 + _SLOPE_PRIOR) ** -0.5

    def loss(guess: Floats) -> tuple[float, Floats]:
        slope = guess[0] * unit[0]
        levels = guess[1:] * unit[1:]
        fitted = slope * centred + levels[periods]
        chances, drift = expit(fitted), np.diff(levels)
        errors = chances - labels
        priors = _SLOPE_PRIOR * (slope - 1) ** 2 + _DRIFT_PRIOR * drift @ drift
        value = priors / 2 - np.log(1 + 1e-15 - np.abs(errors)).sum()
        by_slope = errors @ centred + _SLOPE_PRIOR * (slope - 1)
        by_level = np.bincount(periods, errors) - _DRIFT_PRIOR * np.diff(drift, prepend=0, append=0)
        return value, np.append(by_slope, by_level) * unit

    start = np.full(len(unit), np.log((labels.sum() + 0.5) / ((~labels).sum() + 0.5)))
    start[0] = 1
    bounds = np.array([(0.05, 3.0)] + [(-20, 20)] * (len(unit) - 1)) / unit[:, None]
    best = minimize(loss, start / unit, jac=True, method="L-BFGS-B", bounds=bounds, options={"gtol": 0.01})
    found = best.x * unit
    return Calibration(float(found[0]), found[1:] - found[0] * centre, float(best.fun) / len(labels))


def next_intercept(intercepts: Floats, lags: Floats) -> float:
    """The newest intercept, moved on by one horizon as far as the last few changes agree with each other.

    A steady rise or decline is carried forward. Seasons and single steps are not.
    """
    horizons = np.arange(min(int(lags[-1] - lags[0]), _TREND_HORIZONS) + 1)
    changes = -np.diff(np.interp(lags[0] + horizons, lags, intercepts))
    if len(changes) < 3:
        return float(intercepts[0])
    trend = changes.mean()
    variance = 2 * changes.var(ddof=1) / len(changes)
    return float(intercepts[0] + trend * max(0, 1 - variance / (trend**2 + 1e-12)))
