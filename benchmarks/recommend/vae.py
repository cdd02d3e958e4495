"""Mult-VAE (Liang and others, 2018), with baskets for its users."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn
from torch.nn import functional

from app.core.arrays import Floats
from benchmarks.recommend.split import Scorer, Split
from training.baskets.recommender.loop import training_loop
from training.baskets.recommender.partial_baskets import PartialBasket
from training.run import Run

_ITEMS = 5_000
"""The full softmax is its whole cost, so it gets the best sellers."""
_HIDDEN, _LATENT = 256, 128
_STEPS, _BATCH = 800, 256


class _Network(nn.Module):
    def __init__(self, item_count: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.items = nn.EmbeddingBag(item_count, _HIDDEN, mode="sum")
        nn.init.normal_(self.items.weight, std=0.05)
        self.latent = nn.Linear(_HIDDEN, 2 * _LATENT)
        self.decoder = nn.Sequential(nn.Linear(_LATENT, _HIDDEN), nn.Tanh(), nn.Linear(_HIDDEN, item_count))

    def forward(self, baskets: sp.csr_array) -> tuple[Tensor, Tensor]:
        """Logits, and the divergence from the prior."""
        sizes = np.diff(baskets.indptr)
        weights = self.dropout(torch.from_numpy(np.repeat(sizes, sizes)).float().rsqrt())
        items, starts = torch.from_numpy(baskets.indices).long(), torch.from_numpy(baskets.indptr[:-1]).long()
        mean, log_variance = self.latent(self.items(items, starts, weights).tanh()).chunk(2, 1)
        code = mean + self.training * torch.randn_like(mean) * (log_variance / 2).exp()
        return self.decoder(code), (mean**2 + log_variance.exp() - 1 - log_variance).sum() / 2


def mult_vae(split: Split, dropout: float, beta: float) -> Scorer:
    run, sales = Run(), split.matrix.sum(0)
    chosen, rng = np.argsort(-sales)[:_ITEMS], run.rng("vae")
    baskets = split.matrix[:, chosen]
    with run.seeded("vae"):
        network = _Network(len(chosen), dropout)
        network.decoder[-1].state_dict()["bias"].copy_(torch.from_numpy(np.log(sales[chosen] / sales.sum())))
        for step, _ in enumerate(training_loop(network, _STEPS, 0.005, "Mult-VAE", run)):
            batch = baskets[rng.integers(baskets.shape[0], size=_BATCH)]
            logits, divergence = network(batch)
            loss = functional.cross_entropy(logits, torch.from_numpy(batch.toarray()), reduction="sum")
            (loss + beta * min(2 * step / _STEPS, 1) * divergence).backward()
    network.eval().requires_grad_(False)

    def score(partials: list[PartialBasket]) -> Floats:
        scores = np.full((len(partials), len(sales)), -1e9, np.float32)
        scores[:, chosen] = network(split.carts(partials)[:, chosen])[0].numpy()
        return scores

    return score
