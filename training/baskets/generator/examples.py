"""Real baskets with some of their items taken away, as batches for the generator."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from app.baskets.generator.batch import Batch, Lines, Vocabulary
from app.baskets.generator.sequential import NO_DAY, SeasonKnots
from app.core.arrays import Ints
from app.core.baskets import Baskets
from app.core.devices import CPU
from training.baskets.corruption import Corrupter

_PLACES_A_STEP = 8_192


class Corrupted(NamedTuple):
    batch: Batch  # its wanted items are those that were taken away
    weights: Tensor  # per wanted item; they sum to one


def context_table(purchases: Baskets) -> Ints:
    """[purchases, 3]: size, store and day."""
    day = np.where(np.isfinite(purchases.day), np.floor(purchases.day), NO_DAY)
    return np.column_stack([purchases.sizes, purchases.store, day]).astype(np.int32)


class Examples:
    def __init__(self, purchases: Baskets, knots: SeasonKnots, vocabulary: Vocabulary) -> None:
        self._contexts = knots.contexts(context_table(purchases), CPU)
        self._vocabulary = vocabulary
        # The network is told the size, so leaning on large baskets moves its effort and biases nothing.
        self._corrupter = Corrupter(purchases, np.sqrt(purchases.sizes))

    def draw(self, count: int, generator: torch.Generator, *, thinned: bool) -> Corrupted:
        drawn = self._corrupter.draw(count, generator)
        lines = Lines(drawn.rows, drawn.items, drawn.sizes)
        shown, removed = lines.take(~drawn.hidden), lines.take(drawn.hidden)
        within = self._thinned(removed, generator) if thinned else None
        batch = self._vocabulary.batch(self._contexts.take(drawn.baskets), shown, removed, within)
        weights = removed.counts[removed.rows].rsqrt()
        return Corrupted(batch, weights / weights.sum())

    def _thinned(self, removed: Lines, generator: torch.Generator) -> Tensor:
        """Busy groups learn from a weighted sample of their items, since the longest queue sets the cost."""
        tokens = self._vocabulary.token_of[removed.items]
        groups = len(self._vocabulary.capacity) - self._vocabulary.best_sellers
        chance = (max(16, _PLACES_A_STEP // max(1, groups)) / torch.bincount(tokens)[tokens]).clamp(max=1)
        return (torch.rand(len(chance), generator=generator) < chance) / chance
