"""How much each column says about the label by itself."""

import numpy as np
import torch

from app.arrays import Floats, Ints
from app.propensity.model import chunks
from training.propensity.encoding import Encoded
from training.propensity.examples import Examples

_FLOOR = 0.03


def relevance(encoded: Encoded, examples: Examples, folds: Ints, count: int) -> Floats:
    """(folds, columns): a column's strongest correlation with the label, as a share of the best column's.

    Row f is measured without fold f. Else a column that fits by luck would look good on that fold too.
    """
    rates = np.bincount(examples.periods, examples.labels) / np.bincount(examples.periods).clip(1)
    surprise = torch.tensor(examples.labels - rates[examples.periods], dtype=torch.float32)[:, None]
    used = torch.tensor(folds[:, None] != np.arange(count), dtype=torch.float32)  # (examples, folds)
    sums, squares, products = torch.zeros(3, len(encoded.ramps.column), count)
    for chunk in chunks(len(examples)):
        inputs = encoded.ramps(encoded.places[chunk])
        sums += inputs @ used[chunk]
        squares += inputs.square() @ used[chunk]
        products += inputs @ (used[chunk] * surprise[chunk])
    rows = used.sum(0).clamp(min=1)
    means = sums / rows
    covariance = (products - means * (used * surprise).sum(0)) / rows
    correlation = covariance.abs() / ((squares / rows - means.square()).clamp(min=0).sqrt() + 1e-3)
    strength = np.zeros((len(examples.columns), count), np.float32)
    np.maximum.at(strength, encoded.ramps.column.numpy(), correlation.numpy())
    return np.asarray(np.maximum((strength + 1e-9) / (strength.max(0) + 1e-9), _FLOOR).T)
