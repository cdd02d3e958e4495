"""A trained propensity model: raw features in; probability, cluster and reasons out."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy.special import expit

from app.artifacts.bundle import Bundle
from app.core.arrays import Floats, Ints, chunks
from app.propensity.columns import Column
from app.propensity.encoding import Knots, PiecewiseLinear
from app.propensity.network import Centres, Network

REASONS = 5
_MIN_EFFECT = 5e-5

Shift = Callable[[Floats], Floats]
"""Takes raw rows and gives what is to be added to their log odds."""


class Effect(NamedTuple):
    feature: str
    value: float | str | bool | None  # in the user's own units
    effect: float  # the probability, less what it would be with a typical value of this feature


class Scores(NamedTuple):
    probabilities: Floats
    clusters: Ints
    because: list[list[Effect]] | None = None  # per row, largest effect first, when asked for


@dataclass(frozen=True)
class Model:
    """Its modules hold float64: a float32 product rounds differently in batches of different sizes."""

    columns: list[Column]
    typical: Floats  # per column, its median or commonest value
    knots: Knots
    piecewise: PiecewiseLinear
    network: Network
    centres: Centres
    slope: float = 1.0
    intercept: float = 0.0

    def score(self, rows: Floats, explain: bool = False, shift: Shift | None = None) -> Scores:
        logits, clusters = self.assess(rows)
        probabilities = _probabilities(rows, logits, shift)
        if not explain:
            return Scores(probabilities, clusters)
        because = [self._reasons(row, chance, shift) for row, chance in zip(rows, probabilities, strict=True)]
        return Scores(probabilities, clusters, because)

    @torch.inference_mode()
    def assess(self, rows: Floats) -> tuple[Floats, Ints]:
        """Each row's calibrated log odds and cluster."""
        logits = np.empty(len(rows))
        clusters = np.empty(len(rows), np.int64)
        for chunk in chunks(len(rows)):
            inputs = self.piecewise(self.knots.positions(rows[chunk]).double())
            logits[chunk] = self.network(inputs).mean(0).numpy()
            clusters[chunk] = self.centres(inputs).numpy()
        return self.slope * logits + self.intercept, clusters

    def _reasons(self, row: Floats, probability: float, shift: Shift | None) -> list[Effect]:
        unusual = np.flatnonzero((row != self.typical) & ~(np.isnan(row) & np.isnan(self.typical)))
        variants = np.tile(row, (len(unusual), 1))
        variants[np.arange(len(unusual)), unusual] = self.typical[unusual]
        effects = probability - _probabilities(variants, self.assess(variants)[0], shift)
        largest = np.argsort(-np.abs(effects), kind="stable")[:REASONS]
        return [
            Effect(
                self.columns[column].name, self.columns[column].value(row[column]), round(float(effect), 4)
            )
            for column, effect in zip(unusual[largest], effects[largest], strict=True)
            if abs(effect) >= _MIN_EFFECT
        ]

    def bundle(self) -> Bundle:
        return Bundle(
            asdict(self.knots),
            {
                "columns": [asdict(column) for column in self.columns],
                "typical": [float(value) if np.isfinite(value) else None for value in self.typical],
                "slope": self.slope,
                "intercept": self.intercept,
            },
            {
                "ramps": Bundle.of(self.piecewise),
                "network": Bundle.of(
                    self.network, members=len(self.network.biases[0]), sizes=self.network.sizes
                ),
                "centres": Bundle.of(self.centres, count=len(self.centres), norm=self.centres.norm),
            },
        )

    @classmethod
    def load(cls, bundle: Bundle) -> Self:
        values, parts = bundle.values, bundle.parts
        network = parts["network"].fill(Network(**parts["network"].values))
        inputs = network.sizes[0]
        return cls(
            [Column(**column) for column in values["columns"]],
            np.array(values["typical"], np.float64),
            Knots(**{name: np.array(array) for name, array in bundle.arrays.items()}),
            parts["ramps"].fill(PiecewiseLinear(inputs)),
            network,
            parts["centres"].fill(Centres(inputs=inputs, **parts["centres"].values)),
            values["slope"],
            values["intercept"],
        )


def _probabilities(rows: Floats, logits: Floats, shift: Shift | None) -> Floats:
    # Rounding hides the last bits, which still depend on the batch.
    return np.asarray(expit(logits + shift(rows) if shift else logits)).round(8)
