"""EASE (Steck, 2019), in float32 and in place. As a command it tunes three penalties on a whole catalogue."""

import sys
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from scipy.linalg import lapack

from app.core.arrays import Floats
from benchmarks.common import read_training_data
from benchmarks.recommend.split import Split, split

RIDGES = (50, 300, 2_000)
_STRIPE = 256


def ease_weights(gram: sp.csr_array, ridge: float) -> Floats:
    precision = gram.toarray()
    precision[np.diag_indices_from(precision)] += ridge
    # LAPACK counts by columns, so it fills the lower triangle of this array.
    factor, failed = lapack.spotrf(precision.T, overwrite_a=True)
    if failed:
        raise ArithmeticError(f"A penalty of {ridge} is too small for float32.")
    weights: Floats = lapack.spotri(factor, overwrite_c=True)[0].T
    diagonal = weights.diagonal().copy()
    for start in range(0, len(weights), _STRIPE):
        rows = slice(start, start + _STRIPE)
        weights[rows, start:] += weights[start:, rows].T
    weights /= -diagonal
    np.fill_diagonal(weights, 0)
    return weights


def _ndcg(validation: Split, weights: Floats) -> float:
    return validation.score(lambda partials: validation.carts(partials) @ weights)


if __name__ == "__main__":
    validation = split(read_training_data(Path(sys.argv[1])))
    gram = (validation.matrix.T @ validation.matrix).tocsr()
    for ridge in RIDGES:
        print(f"Penalty {ridge}: NDCG@10 {_ndcg(validation, ease_weights(gram, ridge)):.3f}")
