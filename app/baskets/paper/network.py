"""The denoising auto-encoder of Abad and Reyes-Castro: one tanh layer and a sigmoid output per item."""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from app.artifacts.bundle import Bundle
from app.baskets.paper.sampling import ItemSets
from app.core.arrays import Floats, Ints
from app.core.devices import upload


class AutoEncoder(nn.Module):
    support: Tensor  # (items,) of the baskets it was fitted on, which defines its corruption

    def __init__(self, item_count: int, hidden: int) -> None:
        super().__init__()
        self.encoder = nn.Parameter(torch.empty(item_count, hidden))
        self.encoder_bias = nn.Parameter(torch.empty(hidden))
        self.decoder = nn.Parameter(torch.empty(item_count, hidden))
        self.decoder_bias = nn.Parameter(torch.empty(item_count))
        self.register_buffer("support", torch.empty(item_count))

    @classmethod
    def untrained(cls, support: Floats, hidden: int) -> Self:
        network = cls(len(support), hidden)
        with torch.no_grad():
            network.support.copy_(torch.from_numpy(support))
            nn.init.xavier_uniform_(network.encoder)
            nn.init.xavier_uniform_(network.decoder)
            network.encoder_bias.zero_()
            # From zero, a large catalogue's first steps would saturate every unit just to say "absent".
            network.decoder_bias.copy_(network.support.logit(eps=1e-6))
        return network

    @classmethod
    def load(cls, bundle: Bundle) -> Self:
        return bundle.fill(cls(*bundle.arrays["encoder"].shape))

    def forward(self, shown: ItemSets) -> Tensor:
        """Logits of shape (baskets, items)."""
        return functional.linear(self._summed(shown).tanh(), self.decoder, self.decoder_bias)

    @torch.no_grad()
    def chances(self, shown: ItemSets) -> Floats:
        """Each item's chance of being in the whole basket, of shape (baskets, items)."""
        return self.forward(shown).sigmoid_().cpu().numpy()

    def loss(self, shown: ItemSets, whole: ItemSets) -> Tensor:
        """Equation 5, per basket: cross-entropy against the whole basket, with no dense target."""
        logits = self.forward(shown)
        bought = logits[self._indices(whole.rows_of_items), self._indices(whole.items)]
        return (functional.softplus(logits).sum() - bought.sum()) / len(whole)

    @torch.no_grad()
    def gains(self, cart: Ints, items: Ints) -> Floats:
        """How far each item's logit would fall without each cart item, of shape (items, cart)."""
        summed = self._summed(ItemSets.of([cart]))
        lost = summed.tanh() - (summed - self.encoder[self._indices(cart)]).tanh()
        return (self.decoder[self._indices(items)] @ lost.T).cpu().numpy()

    def _summed(self, shown: ItemSets) -> Tensor:
        items = self._indices(shown.items)
        starts = self._indices(shown.starts[:-1])
        return functional.embedding_bag(items, self.encoder, starts, mode="sum") + self.encoder_bias

    def _indices(self, values: Ints) -> Tensor:
        return upload(torch.tensor(values, dtype=torch.int64), self.support.device)
