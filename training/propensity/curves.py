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
    def __init__(self, seen: Examples, held: Examples, rng: np.random.Generator) -> None:
        self._seen, self._held = (part.take(sample(len(part), _ROWS, rng)) for part in (seen, held))
        self.points: list[dict[str, float | None]] = []

    @torch.no_grad()
    def __call__(self, step: int, encoded: Encoded, network: Network) -> None:
        seen, held = self._seen, self._held
        inputs = encoded.piecewise(encoded.knots.positions(np.concatenate([seen.rows, held.rows])))
        own, new = np.split(copy.deepcopy(network).cpu()(inputs).mean(0).numpy(), [len(seen)])
        slope, intercepts, loss = calibrate(own, seen.labels, seen.periods)
        logits = slope * new + intercepts[0]
        self.points.append(
            {
                "step": step,
                "training_loss": round(loss, 4),
                "held_out_loss": round(float((np.logaddexp(0, logits) - held.labels * logits).mean()), 4),
                "held_out_auc": round(auc(held.labels, new)[0], 4) if held.rarer else None,
            }
        )
