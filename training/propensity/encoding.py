"""Choose the knots and ramps that suit a set of rows."""

from dataclasses import dataclass

import numpy as np
import torch
from sklearn.tree import DecisionTreeClassifier

from app.core.arrays import Bools, Floats, Ints, chunks, offsets
from app.propensity.encoding import MISSING, Knots, PiecewiseLinear
from training.propensity.examples import Examples

_NO_END = 1e6
_INPUTS = 6_000
_CELLS = 30_000_000
_BREAKS = 24
_BREAK_ROWS = 50
_BREAK_DEVIANCE = 14  # a column of noise gives a split this good about once in a hundred


@dataclass(frozen=True)
class Encoded:
    knots: Knots
    piecewise: PiecewiseLinear
    positions: torch.Tensor  # (examples, columns)

    @property
    def rising(self) -> Bools:
        """Which inputs are the ramps of a number, and not the flag of a category or a missing value."""
        return np.asarray(self.piecewise.end.numpy().ravel() == _NO_END)

    def inputs(self, chosen: Ints) -> Floats:
        """(chosen examples, inputs)"""
        return np.ascontiguousarray(self.piecewise(self.positions[chosen]).T.numpy())

    def affordable(self, most: int) -> int:
        """How many examples' inputs to hold at once: `most`, or fewer of a wide table."""
        return min(most, _CELLS // len(self.piecewise.column))


def inputs_per_column(columns: int) -> int:
    """A column's share of the first layer, whose size decides a training's time and memory."""
    return max(8, _INPUTS // columns)


def encode(examples: Examples, pieces: int, breaks: bool = False) -> Encoded:
    """With one piece a number stays linear and every input is standardised, as in a plain network.

    `breaks` adds knots wherever the label's rate clearly changes. The examples must be independent for that.
    """
    cuts, gaps, levels = [], [], []
    inputs: list[tuple[int, float, float]] = []  # column, foot and end
    for index, (column, values) in enumerate(zip(examples.columns, examples.rows.T, strict=True)):
        known = values[np.isfinite(values)]
        is_category = column.kind == "category"
        cuts.append(np.empty(0) if is_category else cut(known, pieces))
        levels.append(int(known.max(initial=0)) + 1 if is_category else 0)
        if breaks and not is_category:
            cuts[-1] = np.union1d(cuts[-1], _breaks(known, examples.labels[np.isfinite(values)]))
        gaps.append(bool(np.isnan(values).any()))
        inputs += [(index, piece, _NO_END) for piece in range(len(cuts[-1]) - 1)]
        inputs += [(index, code, code + 1.5) for code in range(levels[-1])]
        if gaps[-1] or not inputs:
            inputs.append((index, MISSING - 1, MISSING + 0.5))
    starts = offsets([len(values) for values in cuts])
    knots = Knots(np.concatenate(cuts), starts, np.array(gaps, np.int64), np.array(levels, np.int64))
    positions = knots.positions(examples.rows)

    piecewise = PiecewiseLinear(len(inputs))
    layout = torch.tensor(inputs)
    piecewise.column = layout[:, 0].long()
    piecewise.foot = layout[:, 1:2].clone()
    piecewise.end = layout[:, 2:].clone()
    total, squares = torch.zeros(2, len(inputs), 1, dtype=torch.float64)
    for chunk in chunks(len(positions)):
        values = piecewise(positions[chunk])
        total += values.sum(1, keepdim=True)
        squares += values.square().sum(1, keepdim=True)
    mean = total / len(positions)
    variance = (squares / len(positions) - mean.square()).clamp(min=0).float()
    piecewise.mean = mean.float()
    if pieces == 1:
        piecewise.scale = torch.where(variance > 1e-9, variance.rsqrt(), 0)
    return Encoded(knots, piecewise, positions)


def cut(values: Floats, pieces: int) -> Floats:
    """Knots at the quantiles of finite values. A value that many rows share does not use them up."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= pieces + 1:
        return distinct
    shares = np.cumsum(np.minimum(counts, len(values) / pieces))
    chosen = np.searchsorted(shares, np.linspace(0, shares[-1], pieces + 1)).clip(max=len(distinct) - 1)
    # The neighbour above the smallest value parts "none" from "any", however little that is.
    if pieces > 1 and counts[0] > len(values) / pieces:
        chosen = np.append(chosen, 1)
    return np.asarray(distinct[np.unique(chosen)])


def _breaks(values: Floats, labels: Bools) -> Floats:
    """The values on both sides of each split that a decision tree finds in this column alone."""
    if len(values) < 2 * _BREAK_ROWS:
        return np.empty(0)
    distinct, ranks = np.unique(values, return_inverse=True)
    tree = DecisionTreeClassifier(
        criterion="entropy",
        max_leaf_nodes=_BREAKS + 1,
        min_samples_leaf=_BREAK_ROWS,
        min_impurity_decrease=_BREAK_DEVIANCE / (2 * np.log(2) * len(values)),
        random_state=0,
    )
    splits = tree.fit(ranks[:, None], labels).tree_.threshold
    below = splits[splits >= 0].astype(np.int64)
    return np.append(distinct[below], distinct[below + 1])


def typical(examples: Examples) -> Floats:
    """Each column's median or commonest category; NaN where most rows have no value."""
    values = np.full(len(examples.columns), np.nan)
    for index, (column, cells) in enumerate(zip(examples.columns, examples.rows.T, strict=True)):
        known = cells[np.isfinite(cells)]
        if 2 * len(known) >= len(cells):
            is_category = column.kind == "category"
            values[index] = np.bincount(known.astype(int)).argmax() if is_category else np.median(known)
    return values
