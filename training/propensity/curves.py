"""Learning curves of a trial, as the paper plots them. They are for the report and steer nothing."""

import copy
from collections.abc import Callable

import numpy as np
import torch

from app.propensity.network import Network
from training.propensity.calibration import calibrate
from training.propensity.encoding import Encoded
from training.propensity.evaluation import auc
from training.propensity.examples import Examples, sample

_ROWS = 2_500

Callback = Callable[[int, Encoded, Network], None]
"""Is shown the step and the network, some twenty times in a training."""


class LearningCurve:
    def __init__(self, train: Examples, test: Examples, rng: np.random.Generator) -> None:
        self._train, self._test = (part.take(sample(len(part), _ROWS, rng)) for part in (train, test))
        self.points: list[dict[str, float | None]] = []

    @torch.no_grad()
    def __call__(self, step: int, encoded: Encoded, network: Network) -> None:
        train, test = self._train, self._test
        inputs = encoded.piecewise(encoded.knots.positions(np.concatenate([train.rows, test.rows])))
        own, new = np.split(copy.deepcopy(network).cpu()(inputs).mean(0).numpy(), [len(train)])
        slope, intercepts, loss = calibrate(own, train.labels, train.periods)
        logits = slope * new + intercepts[0]
        self.points.append(
            {
                "step": step,
                "training_loss": round(loss, 4),
                "held_out_loss": round(float((np.logaddexp(0, logits) - test.labels * logits).mean()), 4),
                "held_out_auc": round(auc(test.labels, new)[0], 4) if test.minority_count else None,
            }
        )
