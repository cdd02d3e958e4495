"""What a propensity model answers, for shoppers and for table rows alike."""

from typing import NamedTuple

from app.arrays import Floats, Ints


class Effect(NamedTuple):
    feature: str
    value: float | str | bool | None  # in the user's own units
    effect: float  # the probability, less what it would be with a typical value of this feature


class Scores(NamedTuple):
    probabilities: Floats
    clusters: Ints
    because: list[list[Effect]] | None = None  # per row, largest effect first, when asked for
