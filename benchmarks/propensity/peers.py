"""Other ways to predict a purchase. Each takes examples to learn from and gives chances for other rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from catboost import CatBoostClassifier
from lifetimes import BetaGeoFitter
from lightgbm import LGBMClassifier
from numpy.typing import NDArray

from app.core.arrays import Floats
from app.propensity.history import FEATURES
from training.propensity.evaluation import logistic_regression
from training.propensity.examples import Examples
from training.run import Run

Peer = Callable[[Examples, Floats, Run], Floats]
_WEEK = 7


def lightgbm(seen: Examples, rows: Floats, run: Run, **settings: float) -> Floats:
    trees = LGBMClassifier(random_state=run.seed, verbose=-1, n_jobs=1, **settings)
    trees.fit(_finite(seen.rows), seen.labels, categorical_feature=_categories(seen))
    return np.asarray(trees.predict_proba(_finite(rows))[:, 1])


def catboost(seen: Examples, rows: Floats, run: Run) -> Floats:
    categories = _categories(seen)

    def cells(values: Floats) -> NDArray[Any]:
        if not categories:
            return _finite(values)
        mixed = _finite(values).astype(object)
        mixed[:, categories] = np.nan_to_num(values[:, categories], nan=-1).astype(int)
        return mixed

    trees = CatBoostClassifier(
        400, random_seed=run.seed, no_progress=True, allow_writing_files=False, thread_count=1
    )
    trees.fit(cells(seen.rows), seen.labels, cat_features=categories)
    return np.asarray(trees.predict_proba(cells(rows))[:, 1])


def bg_nbd(seen: Examples, rows: Floats, run: Run, horizon_days: int) -> Floats:
    """Fitted on the histories of the scored shoppers themselves, as it needs no labels.

    The chance of a purchase is that of still being a customer, times that of a visit at the inferred rate.
    """
    visits, first, last = (
        rows[:, FEATURES.index(name)]
        for name in ("visits", "days_since_first_purchase", "days_since_last_purchase")
    )
    repeats, age = visits - 1, first / _WEEK
    history = repeats, (first - last) / _WEEK, age
    # At its default tolerance it never converges for a shop that loses next to no customers.
    fitted = BetaGeoFitter().fit(*history, tol=1e-4)
    shape, scale = fitted.params_["r"] + repeats, fitted.params_["alpha"] + age
    visit = 1 - (scale / (scale + horizon_days / _WEEK)) ** shape
    return np.asarray(fitted.conditional_probability_alive(*history) * visit)


PEERS: dict[str, Peer] = {
    "Logistic regression": lambda seen, rows, run: logistic_regression(seen, rows, run.rng("logistic")),
    "LightGBM, default": lightgbm,
    "LightGBM, 300 slow trees of 15 leaves": partial(
        lightgbm, n_estimators=300, learning_rate=0.02, num_leaves=15
    ),
    "CatBoost, 400 trees": catboost,
}


def _categories(examples: Examples) -> list[int]:
    return [index for index, column in enumerate(examples.columns) if column.kind == "category"]


def _finite(rows: Floats) -> Floats:
    return rows.clip(-1e30, 1e30)
