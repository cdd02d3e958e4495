"""Propensity of the rows of a user's own table."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.artifacts.bundle import Bundle
from app.core.arrays import Floats
from app.core.errors import BadInput
from app.propensity.columns import Value, is_missing
from app.propensity.model import Effect, Model, Scores

_NAMED = 10


class TableScorer:
    def __init__(self, bundle: Bundle) -> None:
        self._model = Model.load(bundle.parts["model"])
        self._columns = {column.name: column for column in self._model.columns}
        self._accepted = {*self._columns, *bundle.values["ignored"]}
        self.features: list[str] = list(self._columns)

    def check(self, row: Mapping[str, Value]) -> None:
        """Raise BadInput for an unknown or absent feature, or a value of the wrong kind."""
        self._require(row, [name for name in row if name not in self._accepted])
        for name, column in self._columns.items():
            column.number(row[name])

    def score_rows(self, rows: Sequence[Mapping[str, Value]], explain: bool = False) -> Scores:
        """Takes rows that passed `check`."""
        numbers = [[column.number(row[name]) for name, column in self._columns.items()] for row in rows]
        scores = self._model.score(np.array(numbers, np.float64).reshape(-1, len(self.features)), explain)
        if scores.because is None:
            return scores
        because = [
            [self._as_given(effect, row[effect.feature]) for effect in effects]
            for row, effects in zip(rows, scores.because, strict=True)
        ]
        return scores._replace(because=because)

    def score_columns(self, columns: Mapping[str, NDArray[Any]]) -> Scores:
        """Takes arrays as training did. Further columns, such as a file's own keys, are passed over."""
        self._require(columns, [])
        numbers: list[Floats] = [column.numbers(columns[name]) for name, column in self._columns.items()]
        return self._model.score(np.column_stack(numbers))

    def _require(self, given: Collection[str], unknown: list[str]) -> None:
        absent = [name for name in self.features if name not in given]
        faults = []
        if unknown:
            faults.append(f"The model has no feature {_listed(unknown)}. Remove it, or check its spelling.")
        if absent:
            faults.append(
                f"The model needs the feature {_listed(absent)}. Give it, as null if it is unknown."
            )
        if faults:
            raise BadInput(" ".join(faults))

    def _as_given(self, effect: Effect, value: Value) -> Effect:
        """The model's own form of a value is rounded, and has no name for an unseen category."""
        if is_missing(value) or (effect.value is None and self._columns[effect.feature].kind == "number"):
            return effect._replace(value=None)
        return effect._replace(value=value)


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return ", ".join(repr(name[:100]) for name in names[:_NAMED]) + more
