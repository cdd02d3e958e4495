"""The two networks of the default recommender."""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from app.artifacts.bundle import Bundle
from app.artifacts.features import in_current_order
from app.baskets.recommender.features import FEATURES, PRIOR


class Encoder(nn.Module):
    """The auto-encoder's first half. Item vectors serve both halves: an item's share of what is still to
    come is exp(code . vector + bias).
    """

    def __init__(self, width: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.size = nn.Parameter(torch.zeros(width))
        self.widen = nn.Linear(width, 2 * width)
        self.narrow = nn.Linear(2 * width, width)
        self.dropout = dropout

    def forward(
        self, vectors: Tensor, items: Tensor, starts: Tensor, sizes: Tensor, weights: Tensor | None = None
    ) -> Tensor:
        """Bag b holds items[starts[b] : starts[b + 1]], whose weights sum to sizes[b]."""
        summed = functional.embedding_bag(
            items, vectors, starts, mode="sum", per_sample_weights=weights, include_last_offset=True
        )
        sizes = sizes[:, None] + 1
        code = torch.addcmul(summed * sizes.rsqrt(), sizes.log(), self.size)
        code = functional.dropout(code, self.dropout, self.training)
        mixed: Tensor = self.narrow(self.widen(code).relu_())
        return code + mixed


class Ranker(nn.Module):
    """Turns a candidate's features into log odds, as a correction to the prior."""

    floor: Tensor
    ceiling: Tensor
    centre: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        for name in ("floor", "ceiling", "centre", "scale"):
            self.register_buffer(name, torch.ones(len(FEATURES)))
        self.first = nn.Linear(len(FEATURES), width)
        self.second = nn.Linear(width, width // 2)
        self.last = nn.Linear(width // 2, 1)

    @classmethod
    def load(cls, bundle: Bundle) -> Self:
        """A feature that the version was not trained with gets no weight."""
        fills = {"first.weight": 0, "scale": 0, "centre": 0, "floor": 1, "ceiling": 1}
        stored = bundle.values["features"]
        mapped = {
            name: in_current_order(bundle.arrays[name], stored, FEATURES, fills[name]) for name in fills
        }
        return bundle.plus(arrays=mapped).fill(cls(bundle.values["width"]))

    def forward(self, features: Tensor) -> Tensor:
        """Features are [rows, all] or [rows, the anonymous ones]. None may pass what training saw."""
        width = features.shape[1]
        logarithms = torch.minimum(features, self.ceiling[:width]).add_(self.floor[:width]).log_()
        # Standardising the weights in place of the rows saves two passes over the candidates.
        weight = self.first.weight[:, :width] * self.scale[:width]
        bias = torch.addmv(self.first.bias, weight, self.centre[:width], alpha=-1)
        hidden = functional.linear(logarithms, weight, bias).relu_()
        correction: Tensor = self.last(self.second(hidden).relu_())[:, 0]
        return correction + features[:, PRIOR].log()
