"""Propensity from a shopper's stored history."""

import numpy as np

from app.artifacts.bundle import Bundle
from app.artifacts.features import feature_positions
from app.core.arrays import Floats
from app.core.baskets import Histories
from app.core.clock import NO_GAPS, Clock
from app.propensity.history import FEATURES, RECENCY, features
from app.propensity.model import Model, Scores


class ShopperScorer:
    def __init__(self, bundle: Bundle) -> None:
        self.horizon_days: int = bundle.values["horizon_days"]
        self.items: list[str] = bundle.values["items"]
        self._opening: float = bundle.values["opening"]
        self._longest_absence: float = bundle.values["longest_absence"]
        self._unknown_absence: float = bundle.values["unknown_absence"]
        self._item_features = np.asarray(bundle.arrays["traits"])
        self._model = Model.load(bundle.parts["model"])
        names = [column.name for column in self._model.columns]
        # The means of the item features come last, under the names that this version gave them.
        computed = [*FEATURES, *names[len(names) - self._item_features.shape[1] :]]
        self._columns = feature_positions(names, computed)
        self._recency = names.index(FEATURES[RECENCY])

    def score(
        self, histories: Histories, as_of: Floats, explain: bool = False, clock: Clock = NO_GAPS
    ) -> Scores:
        """The chance of a purchase within the horizon after each shopper's `as_of`, in days since 1970."""
        baskets = histories.baskets.on(clock)
        bounds = histories.bounds
        # The oldest orders may have been deleted since the training.
        opening = float(clock.at(max(self._opening, clock.opening)))
        rows = features(
            baskets, bounds[:-1], bounds[1:], clock.at(as_of), self.horizon_days, opening, self._item_features
        )
        return self._model.score(rows.take(self._columns, 1), explain, self._fade)

    def _fade(self, rows: Floats) -> Floats:
        """The network takes any absence beyond those it has seen for the longest of them.

        Past that point the odds fall in proportion to the absence, as an unknown steady rate's estimate does.
        """
        absence = np.nan_to_num(rows[:, self._recency], posinf=self._unknown_absence)
        return np.asarray(-np.log(np.maximum(absence / self._longest_absence, 1)))
