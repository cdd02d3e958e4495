"""The two networks of the default recommender."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from app.baskets.recommender.signals import ANONYMOUS, PRIOR, SIGNALS


class Autoencoder(nn.Module):
    """Encodes part of a basket. An item's share of the rest is exp(code . decoder[item] + bias[item])."""

    def __init__(self, item_count: int, width: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.encoder = nn.Parameter(torch.empty(item_count, width))
        self.decoder = nn.Parameter(torch.empty(item_count, width))
        self.bias = nn.Parameter(torch.empty(item_count))
        self.size = nn.Parameter(torch.zeros(width))
        self.widen = nn.Linear(width, 2 * width)
        self.narrow = nn.Linear(2 * width, width)
        self.dropout = dropout

    def forward(self, items: Tensor, starts: Tensor, weights: Tensor, sizes: Tensor) -> Tensor:
        """Bag b holds items[starts[b] : starts[b + 1]], whose weights sum to about sizes[b]."""
        summed = functional.embedding_bag(
            items, self.encoder, starts, mode="sum", per_sample_weights=weights, include_last_offset=True
        )
        return self.code(summed, sizes)

    def code(self, summed: Tensor, sizes: Tensor) -> Tensor:
        sizes = sizes[:, None] + 1
        code = torch.addcmul(summed * sizes.rsqrt(), sizes.log(), self.size)
        code = functional.dropout(code, self.dropout, self.training)
        return code + self.narrow(self.widen(code).relu_())


class Head(nn.Module):
    """Turns a candidate's signals into log odds, as a correction to the prior."""

    floor: Tensor
    ceiling: Tensor
    centre: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        for name in ("floor", "ceiling", "centre", "scale"):
            self.register_buffer(name, torch.ones(len(SIGNALS)))
        self.first = nn.Linear(len(SIGNALS), width)
        self.second = nn.Linear(width, width // 2)
        self.last = nn.Linear(width // 2, 1)

    def logarithms(self, signals: Tensor) -> Tensor:
        """Signals are [rows, all] or [rows, the anonymous ones]. None may pass what training saw."""
        width = signals.shape[1]
        return torch.minimum(signals, self.ceiling[:width]).add_(self.floor[:width]).log_()

    def forward(self, signals: Tensor, known: Tensor | None = None) -> Tensor:
        width = signals.shape[1]
        inputs = self.logarithms(signals).sub_(self.centre[:width]).mul_(self.scale[:width])
        if known is not None:
            inputs[:, len(ANONYMOUS) :] *= known[:, None]
        hidden = functional.linear(inputs, self.first.weight[:, :width], self.first.bias).relu_()
        correction: Tensor = self.last(self.second(hidden).relu_())[:, 0]
        return correction + signals[:, PRIOR].log()
