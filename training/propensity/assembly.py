"""Join the trained parts into a model, for either recipe."""

import copy

import torch

from app.arrays import Floats
from app.propensity.model import Model, chunks
from app.propensity.network import Centres, Network
from training.propensity.calibration import calibrate
from training.propensity.encoding import Encoded, typical
from training.propensity.examples import Examples


def cluster_of(encoded: Encoded, centres: Centres) -> torch.Tensor:
    return torch.cat([centres(encoded.ramps(encoded.places[chunk])) for chunk in chunks(len(encoded.places))])


def assemble(
    examples: Examples, encoded: Encoded, centres: Centres, network: Network, logits: Floats
) -> Model:
    """The model is calibrated on `logits`, one per example."""
    slope, intercept, _ = calibrate(logits, examples.labels, examples.periods)
    return Model(
        examples.columns,
        typical(examples.take(examples.periods == examples.periods.min())),
        encoded.knots,
        copy.deepcopy(encoded.ramps).double(),
        network.cpu().double(),
        copy.deepcopy(centres).double(),
        slope,
        intercept,
    )
