"""Real baskets with some of their items taken away, made on the training device."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from app.arrays import Ints
from app.baskets.generator.network import Lines, Occasions
from app.baskets.generator.sequential import NO_DAY, Calendar
from app.ledger import Ledger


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
        self._starts = torch.as_tensor(purchases.starts, device=device)
        self._items = torch.as_tensor(purchases.items, device=device)
        # The network is told the size, so leaning on large baskets moves its effort and biases nothing.
        self._marks = self._occasions.size.double().sqrt().cumsum(0)

    def draw(self, count: int) -> Corrupted:
        """Each shows a uniformly drawn number of its items, from none to all but one."""
        device = self._items.device
        baskets = torch.searchsorted(
            self._marks, torch.rand(count, device=device, dtype=torch.double) * self._marks[-1]
        )
        occasions = self._occasions.take(baskets)
        sizes = occasions.size
        rows = torch.repeat_interleave(sizes)
        place = torch.arange(len(rows), device=device) - (sizes.cumsum(0) - sizes)[rows]
        lines = Lines(rows, self._items[self._starts[baskets][rows] + place].long(), sizes)
        keep_rate, surely_removed = torch.rand(2, count, device=device)
        kept = torch.rand(len(rows), device=device) < keep_rate[rows]
        kept &= place != (surely_removed * sizes).long()[rows]
        removed = lines.take(~kept)
        weights = removed.counts[removed.rows].rsqrt()
        return Corrupted(occasions, lines.take(kept), removed, weights / weights.sum())
