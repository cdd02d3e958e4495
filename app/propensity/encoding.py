"""Raw features to the network's inputs, in two steps.

A value first becomes its position among its column's knots, such as 3.4, which undoes skew and outliers.
The position is then spread over several inputs, each a ramp from one knot to the next, so that the first
layer can learn any curve. A category has an input of its own, and so has a missing value.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from app.core.arrays import Floats, Ints
from app.core.jit import jit

MISSING = -1.0
"""The position of a missing value in a column that had some in training."""


def contiguous(array: NDArray[Any], kind: type[np.generic]) -> NDArray[Any]:
    """Contiguous, writable and of this type, since Numba would compile a loop again for any other array."""
    return np.require(array, kind, ("C", "W"))


@dataclass(frozen=True)
class Knots:
    values: Floats  # float64, rising; column c owns values[starts[c] : starts[c + 1]]
    starts: Ints  # int64
    gaps: Ints  # int64; 1 for a column that had missing values in training
    levels: Ints  # int64; a category's code from this one up was never seen; 0 for a number

    def positions(self, rows: Floats) -> torch.Tensor:
        """(rows, columns) float32. NaN marks a value that training knows nothing about."""
        rows = contiguous(rows, np.float64)
        positions = np.empty(rows.shape, np.float32)
        _locate(rows, self.values, self.starts, self.gaps, self.levels, positions)
        return torch.from_numpy(positions)


class PiecewiseLinear(torch.nn.Module):
    """Input i rises from 0 to 1 as `column[i]`'s position passes `foot[i]`, and is 0 from `end[i]` on."""

    column: torch.Tensor
    foot: torch.Tensor
    end: torch.Tensor
    mean: torch.Tensor
    scale: torch.Tensor

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.register_buffer("column", torch.zeros(inputs, dtype=torch.int64))
        for name, start in (("foot", 0.0), ("end", 0.0), ("mean", 0.0), ("scale", 1.0)):
            self.register_buffer(name, torch.full((inputs, 1), start))

    def forward(self, positions: torch.Tensor) -> torch.Tensor:
        """(rows, columns) to (inputs, rows), centred, so that an unknown value counts as an average one."""
        spread = positions.T.contiguous().index_select(0, self.column)
        piecewise = (spread - self.foot).clamp_(0, 1).mul_(spread.lt_(self.end))
        return piecewise.sub_(self.mean).mul_(self.scale).nan_to_num_()


@jit
def _locate(rows: Floats, knots: Floats, starts: Ints, gaps: Ints, levels: Ints, positions: Floats) -> None:
    for row in range(rows.shape[0]):
        for column in range(rows.shape[1]):
            value = rows[row, column]
            low = starts[column]
            high = starts[column + 1] - 1
            if np.isnan(value):
                position = MISSING if gaps[column] else np.nan
            elif levels[column]:
                position = value + 1 if value < levels[column] else np.nan
            elif high <= low or value <= knots[low]:
                position = 0.0
            elif value >= knots[high]:
                position = high - low
            else:
                while high - low > 1:
                    middle = (low + high) // 2
                    if knots[middle] <= value:
                        low = middle
                    else:
                        high = middle
                position = low - starts[column] + (value - knots[low]) / (knots[high] - knots[low])
            positions[row, column] = position
