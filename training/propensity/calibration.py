"""Make log odds hold: one slope for all periods, and the level of the newest."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from app.arrays import Bools, Floats, Ints

_SLOPE_PRIOR = 4.0  # precision of the belief that the slope is 1
_DRIFT_PRIOR = 10.0  # precision of the belief that a period's level is that of the next


def calibrate(logits: Floats, labels: Bools, periods: Ints) -> tuple[float, float, float]:
    """The slope, the newest period's intercept, and the mean log loss that they leave."""
    periods = np.unique(periods, return_inverse=True)[1]
    centre = float(logits.mean())
    centred = logits.astype(np.float64) - centre

    def loss(guess: Floats) -> tuple[float, Floats]:
        slope, levels = guess[0], guess[1:]
        fitted = slope * centred + levels[periods]
        errors, drift = expit(fitted) - labels, np.diff(levels)
        priors = _SLOPE_PRIOR * (slope - 1) ** 2 + _DRIFT_PRIOR * drift @ drift
        value = (np.logaddexp(0, fitted) - labels * fitted).sum() + priors / 2
        by_slope = errors @ centred + _SLOPE_PRIOR * (slope - 1)
        by_level = np.bincount(periods, errors) - _DRIFT_PRIOR * np.diff(drift, prepend=0, append=0)
        return value / len(labels), np.append(by_slope, by_level) / len(labels)

    start = np.append(1.0, np.full(periods.max() + 1, np.log((labels.sum() + 0.5) / ((~labels).sum() + 0.5))))
    bounds = [(0.05, 3.0)] + [(-20, 20)] * (len(start) - 1)
    best = minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"gtol": 1e-7, "ftol": 1e-12}
    )
    return float(best.x[0]), float(best.x[1] - best.x[0] * centre), float(best.fun)
