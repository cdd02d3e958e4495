"""Draws baskets and hides part of each, all on the training device."""

from typing import NamedTuple

import torch
from torch import Tensor

from app.arrays import Floats
from app.ledger import Ledger


class Drawn(NamedTuple):
    baskets: Tensor  # [batch] positions in the ledger
    sizes: Tensor  # [batch]
    rows: Tensor  # [lines] positions in the batch, ascending
    items: Tensor  # [lines]
    hidden: Tensor  # [lines] booleans


class Corrupter:
    def __init__(self, purchases: Ledger, chances: Floats, device: torch.device) -> None:
        self._starts = torch.as_tensor(purchases.starts, device=device)
        self._items = torch.as_tensor(purchases.items, device=device)
        self._marks = torch.as_tensor(chances, dtype=torch.double, device=device).cumsum(0)

    def draw(self, count: int) -> Drawn:
        """Each number of hidden items, from one to all, is equally likely."""
        marks = self._marks
        baskets = torch.searchsorted(marks, marks.new_empty(count).uniform_() * marks[-1])
        sizes, rows, lines = runs(self._starts, baskets)
        # One line is picked, and all that have no more luck than it are hidden with it.
        picked = starts_of(sizes) + (marks.new_empty(count).uniform_() * sizes).long()
        luck = torch.rand(len(lines), device=marks.device)
        return Drawn(baskets, sizes, rows, self._items[lines].long(), luck <= luck[picked][rows])


def runs(starts: Tensor, chosen: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The chosen ragged rows laid end to end: their sizes, and each element's row and flat position."""
    first = starts[chosen]
    sizes = starts[chosen + 1] - first
    rows = torch.repeat_interleave(sizes)
    return sizes, rows, (first - starts_of(sizes))[rows] + torch.arange(len(rows), device=rows.device)


def starts_of(sizes: Tensor) -> Tensor:
    return sizes.cumsum(0) - sizes
