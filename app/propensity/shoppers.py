"""Propensity from a shopper's stored history."""

import numpy as np

from app.arrays import Floats
from app.artifacts.bundle import Bundle
from app.clock import NO_GAPS, Clock
from app.ledger import Histories
from app.propensity.history import RECENCY, features
from app.propensity.model import Model
from app.propensity.scores import Scores


class ShopperScorer:
    def __init__(self, bundle: Bundle) -> None:
        self.horizon_days: int = bundle.values["horizon_days"]
        self.items: list[str] = bundle.values["items"]
        self._opening: float = bundle.values["opening"]
        self._longest_absence: float = bundle.values["longest_absence"]
        self._unknown_absence: float = bundle.values["unknown_absence"]
        self._traits = np.asarray(bundle.arrays["traits"])
        self._model = Model.load(bundle.parts["model"])

    def score(
        self, histories: Histories, as_of: Floats, explain: bool = False, clock: Clock = NO_GAPS
    ) -> Scores:
        """The chance of a purchase within the horizon after each shopper's `as_of`, in ledger days."""
        ledger, bounds = histories.ledger.on(clock), histories.bounds
        # The oldest orders may have been deleted since the training.
        opening = float(clock.at(max(self._opening, clock.opening)))
        rows = features(
            ledger, bounds[:-1], bounds[1:], clock.at(as_of), self.horizon_days, opening, self._traits
        )
        return self._model.score(rows, explain, self._fade)

    def _fade(self, rows: Floats) -> Floats:
        """The network takes any absence beyond those it has seen for the longest of them.

        Past that point the odds fall in proportion to the absence, as an unknown steady rate's estimate does.
        """
        absence = np.nan_to_num(rows[:, RECENCY], posinf=self._unknown_absence)
        return np.asarray(-np.log(np.maximum(absence / self._longest_absence, 1)))
