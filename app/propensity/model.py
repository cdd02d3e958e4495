"""A trained propensity model: raw features in; probability, cluster and reasons out."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
import torch
from scipy.special import expit

from app.arrays import Floats, Ints
from app.artifacts.bundle import Bundle
from app.propensity.columns import Column
from app.propensity.encoding import Knots, Ramps
from app.propensity.network import Centres, Network
from app.propensity.scores import Effect, Scores

REASONS = 5
_CHUNK = 256  # rows at a time, so that the hidden layers stay in the cache
_SMALLEST_EFFECT = 5e-5

Shift = Callable[[Floats], Floats]
"""Takes raw rows and gives what is to be added to their log odds."""


@dataclass(frozen=True)
class Model:
    """Its modules hold float64: a float32 product rounds differently in batches of different sizes."""

    columns: list[Column]
    typical: Floats  # per column, its median or commonest value
    knots: Knots
    ramps: Ramps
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
        logits, clusters = np.empty(len(rows)), np.empty(len(rows), np.int64)
        for chunk in chunks(len(rows)):
            inputs = self.ramps(self.knots.places(rows[chunk]).double())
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
            if abs(effect) >= _SMALLEST_EFFECT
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
                "ramps": Bundle.of(self.ramps),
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
            parts["ramps"].fill(Ramps(inputs)),
            network,
            parts["centres"].fill(Centres(inputs=inputs, **parts["centres"].values)),
            values["slope"],
            values["intercept"],
        )


def chunks(count: int, size: int = _CHUNK) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))


def _probabilities(rows: Floats, logits: Floats, shift: Shift | None) -> Floats:
    # Rounding hides the last bits, which still depend on the batch.
    return np.asarray(expit(logits + shift(rows) if shift else logits)).round(8)
