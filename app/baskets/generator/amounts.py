"""Quantities and prices for generated items."""

import numpy as np

from app.artifacts.bundle import Bundle
from app.core.arrays import Floats, Ints

NO_PRICE = -1.0


class Amounts:
    """Each item has a few equally likely pairs of quantity and unit price, so bulk prices stay with bulk."""

    def __init__(self, bundle: Bundle) -> None:
        self._starts: Ints = bundle.arrays["starts"]
        self._quantities: Floats = bundle.arrays["quantities"]
        self._prices: Floats = bundle.arrays["prices"]

    def draw(self, items: Ints, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """A price is NaN where the shop gave none."""
        at = rng.integers(self._starts[items], self._starts[items + 1])
        return self._quantities[at], np.where(self._prices[at] == NO_PRICE, np.nan, self._prices[at])
