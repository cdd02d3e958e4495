"""Real baskets with some of their items taken away, made on the training device."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from app.arrays import Ints
from app.baskets.generator.network import Lines, Occasions
from app.baskets.generator.sequential import NO_DAY, Calendar
from app.ledger import Ledger
from training.baskets.corruption import Corrupter


class Corrupted(NamedTuple):
    occasions: Occasions
    shown: Lines
    removed: Lines
    weights: Tensor  # per removed item; they sum to one


def occasion_table(purchases: Ledger) -> Ints:
    """[purchases, 3]: size, store and day."""
    day = np.where(np.isfinite(purchases.day), np.floor(purchases.day), NO_DAY)
    return np.column_stack([purchases.sizes, purchases.store, day]).astype(np.int32)


class Examples:
    def __init__(self, purchases: Ledger, calendar: Calendar, device: torch.device) -> None:
        self._occasions = calendar.occasions(occasion_table(purchases), device)
        # The network is told the size, so leaning on large baskets moves its effort and biases nothing.
        self._corrupter = Corrupter(purchases, np.sqrt(purchases.sizes), device)

    def draw(self, count: int) -> Corrupted:
        drawn = self._corrupter.draw(count)
        lines = Lines(drawn.rows, drawn.items, drawn.sizes)
        shown, removed = lines.take(~drawn.hidden), lines.take(drawn.hidden)
        weights = removed.counts[removed.rows].rsqrt()
        return Corrupted(self._occasions.take(drawn.baskets), shown, removed, weights / weights.sum())
