"""Learning curves of a trial, as the paper plots them. They are for the report and steer nothing."""

import copy
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import torch

from app.arrays import Bools, Floats
from app.propensity.network import Network
from training.propensity.calibration import calibrate
from training.propensity.encoding import Encoded
from training.propensity.evaluation import auc
from training.propensity.examples import Examples, sample

_ROWS = 2_500

Watch = Callable[[int, Encoded, Sequence[Network]], None]
"""Is shown the step and each model's network, some twenty times in a training."""


class Curves:
    def __init__(self, seen: Examples, held: Examples, rng: np.random.Generator) -> None:
        self._seen, self._held = (part.take(sample(len(part), _ROWS, rng)) for part in (seen, held))
        self.points: dict[int, list[dict[str, float | None]]] = defaultdict(list)
        """By the model's position."""

    def watch(self, step: int, encoded: Encoded, networks: Sequence[Network]) -> None:
        seen, held = self._seen, self._held
        inputs = encoded.ramps(encoded.knots.places(np.concatenate([seen.rows, held.rows])))
        for position, network in enumerate(networks):
            with torch.no_grad():
                own, new = np.split(copy.deepcopy(network).cpu()(inputs).mean(0).numpy(), [len(seen)])
            slope, intercepts, loss = calibrate(own, seen.labels, seen.periods)
            self.points[position].append(
                {
                    "step": step,
                    "training_loss": round(loss, 4),
                    "held_out_loss": round(_loss(slope * new + intercepts[0], held.labels), 4),
                    "held_out_auc": round(auc(held.labels, new)[0], 4) if held.rarer else None,
                }
            )


def _loss(logits: Floats, labels: Bools) -> float:
    return float((np.logaddexp(0, logits) - labels * logits).mean())
