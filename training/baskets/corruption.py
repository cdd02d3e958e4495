"""Draws baskets and hides part of each."""

from typing import NamedTuple

import torch
from torch import Tensor

from app.core.arrays import Floats
from app.core.baskets import Baskets


class CorruptedBatch(NamedTuple):
    baskets: Tensor  # [batch] positions in `Baskets`
    sizes: Tensor  # [batch]
    rows: Tensor  # [lines] positions in the batch, ascending
    items: Tensor  # [lines]
    hidden: Tensor  # [lines] booleans


class Corrupter:
    def __init__(self, purchases: Baskets, chances: Floats) -> None:
        self._starts = torch.as_tensor(purchases.starts)
        self._items = torch.as_tensor(purchases.items)
        self._cumulative = torch.as_tensor(chances, dtype=torch.double).cumsum(0)

    def draw(self, count: int, generator: torch.Generator) -> CorruptedBatch:
        """Each number of hidden items, from one to all, is equally likely."""
        which_basket, which_line = torch.rand(2, count, dtype=torch.double, generator=generator)
        baskets = torch.searchsorted(self._cumulative, which_basket * self._cumulative[-1])
        sizes, rows, lines = runs(self._starts, baskets)
        # One line is picked, and all that drew no more noise than it are hidden with it.
        picked = starts_of(sizes) + (which_line * sizes).long()
        noise = torch.rand(len(lines), generator=generator)
        return CorruptedBatch(baskets, sizes, rows, self._items[lines].long(), noise <= noise[picked][rows])


def runs(starts: Tensor, chosen: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The chosen ragged rows laid end to end: their sizes, and each element's row and flat position."""
    first = starts[chosen]
    sizes = starts[chosen + 1] - first
    rows = torch.repeat_interleave(sizes)
    return sizes, rows, (first - starts_of(sizes))[rows] + torch.arange(len(rows))


def starts_of(sizes: Tensor) -> Tensor:
    return sizes.cumsum(0) - sizes
