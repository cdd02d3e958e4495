"""Make log odds hold: one slope for all periods, and the level of the newest."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from app.arrays import Bools, Floats, Ints

_SLOPE_PRIOR = 4.0  # precision of the belief that the slope is 1
_DRIFT_PRIOR = 10.0  # precision of the belief that a period's level is that of the next


class Calibration(NamedTuple):
    slope: float
    intercept: float  # of the newest period
    loss: float  # the mean log loss that is left, with the priors' penalty


def calibrate(logits: Floats, labels: Bools, periods: Ints) -> Calibration:
    periods = np.unique(periods, return_inverse=True)[1]
    centre = float(logits.mean())
    centred = logits.astype(np.float64) - centre
    # Each unknown is searched in units of its own uncertainty, which takes far fewer steps.
    unit = (np.append(centred @ centred, np.bincount(periods)) / 8 + _SLOPE_PRIOR) ** -0.5

    def loss(guess: Floats) -> tuple[float, Floats]:
        slope, levels = guess[0] * unit[0], guess[1:] * unit[1:]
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
    slope, level = (best.x * unit)[:2]
    return Calibration(float(slope), float(level - slope * centre), float(best.fun) / len(labels))
