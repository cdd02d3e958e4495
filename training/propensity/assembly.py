"""Join the trained parts into a model, for either recipe."""

import copy

import numpy as np
import torch

from app.core.arrays import Floats, chunks
from app.propensity.model import Model
from app.propensity.network import Centres, Network
from training.propensity.calibration import calibrate, next_intercept
from training.propensity.encoding import Encoded, typical
from training.propensity.examples import Examples


def cluster_of(encoded: Encoded, centres: Centres) -> torch.Tensor:
    return torch.cat(
        [centres(encoded.piecewise(encoded.positions[chunk])) for chunk in chunks(len(encoded.positions))]
    )


def assemble(
    examples: Examples, encoded: Encoded, centres: Centres, network: Network, logits: Floats
) -> Model:
    """The model is calibrated on `logits`, one per example."""
    slope, intercepts, _ = calibrate(logits, examples.labels, examples.periods)
    intercept = float(intercepts[0])
    if examples.lags is not None:
        intercept = next_intercept(intercepts, examples.lags[np.unique(examples.periods)])
    return Model(
        examples.columns,
        typical(examples.take(examples.periods == examples.periods.min())),
        encoded.knots,
        copy.deepcopy(encoded.piecewise).double(),
        network.cpu().double(),
        copy.deepcopy(centres).double(),
        slope,
        intercept,
    )
