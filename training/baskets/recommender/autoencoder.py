"""Trains the denoising auto-encoder: hide a uniformly drawn part of each basket, and predict it."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from app.arrays import Floats, Ints, gather, offsets
from app.artifacts.bundle import Bundle
from app.baskets.recommender.network import Autoencoder
from app.ledger import Ledger
from training.baskets.recommender.config import RecommenderConfig
from training.baskets.recommender.traits import fading
from training.run import Run

X = dict(batch=512, lr=0.01, wd=0.1, drop=0.2, hl=45, sp=0.5, norm=0.05, init=0.1, tied=0, cap=24)


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported()
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


class AutoencoderTrainer:
    """One network learns on as the past grows, so that each later cut costs only a few more steps."""

    def __init__(self, item_count: int, config: RecommenderConfig, run: Run) -> None:
        self._run, self._rng = run, run.rng("autoencoder")
        with run.seeded("autoencoder"):
            network = Autoencoder(item_count, config.width, X["drop"])
            torch.nn.init.normal_(network.encoder, std=X["init"])
            torch.nn.init.zeros_(network.decoder)
            torch.nn.init.zeros_(network.bias)
        if X["tied"]:
            network.decoder = network.encoder
        self._network = network.to(run.device)
        self._optimiser = torch.optim.AdamW(
            network.parameters(), weight_decay=X["wd"], betas=(0.9, 0.99), fused=True
        )
        self._half = has_fast_bfloat16(run.device)

    def learn(self, past: Ledger, ages: Floats, steps: int) -> Bundle:
        network, sizes, item_count = self._network, past.sizes, len(self._network.bias)
        chances = (fading(ages, X["hl"]) + 0.02) * np.minimum(sizes, 100) ** X["sp"]
        chances /= chances.sum()
        batch = min(X["batch"], len(past))
        expected = batch * np.bincount(past.items, np.repeat(chances, sizes), item_count) + 1e-4
        # The network learns departures from popularity, so weight decay pulls it toward popularity.
        popularity = np.log(expected / expected.sum())
        # A batch's own items are its negatives, each counted for the batches that would miss it.
        shift = self._tensor((popularity - np.log(-np.expm1(-expected))).astype(np.float32))
        drawn = self._rng.choice(len(past), (steps, batch), p=chances)
        with self._run.seeded(f"dropout {len(past)}"):
            for step, rows in enumerate(drawn):
                self._optimiser.param_groups[0]["lr"] = X["lr"] * min((step + 1) / 20, 1 - step / steps)
                self._optimiser.zero_grad()
                self._loss(past, rows, shift).backward()
                self._optimiser.step()
                self._run.progress("Training the auto-encoder", step + 1, steps)
        arrays = dict(Bundle.of(network).arrays)
        return Bundle(arrays | {"bias": (arrays["bias"] + popularity).astype(np.float32)})

    def _loss(self, past: Ledger, rows: Ints, shift: Tensor) -> Tensor:
        bounds, lines = gather(past.starts, rows)
        items, owners = past.items[lines].astype(np.int64), np.repeat(np.arange(len(rows)), np.diff(bounds))
        draws = self._rng.random(len(items))
        # Hiding all that falls below one item's draw makes each number of hidden items equally likely.
        hidden = draws <= draws[bounds[:-1] + self._rng.integers(np.diff(bounds))][owners]
        shown = np.bincount(owners[~hidden], minlength=len(rows))
        targets = np.diff(bounds) - shown
        present, columns = np.unique(items, return_inverse=True)
        network, tensor = self._network, self._tensor
        codes = network(
            tensor(items[~hidden]), tensor(offsets(shown)), None, tensor(shown.astype(np.float32))
        )
        chosen = tensor(present)
        decoder, bias = network.decoder.index_select(0, chosen), (network.bias + shift)[chosen]
        wanted, owner = tensor(columns[hidden]), tensor(owners[hidden])
        with torch.autocast(self._run.device.type, torch.bfloat16, enabled=self._half):
            logits = functional.linear(codes, decoder, bias)
        normaliser = _LogSumExp.apply(logits)
        right = (codes.index_select(0, owner) * decoder.index_select(0, wanted)).sum(1) + bias[wanted]
        weights = tensor((1 / targets[owners[hidden]]).astype(np.float32))
        # Keeping the normaliser near zero lets serving decode a few candidates without it.
        return (normaliser + X["norm"] * normaliser**2).mean() - right @ weights / len(rows)

    def _tensor(self, array: Ints | Floats) -> Tensor:
        return torch.from_numpy(array).to(self._run.device)


class _LogSumExp(torch.autograd.Function):
    @staticmethod
    def forward(ctx, logits):
        e = logits.clamp_(max=30).exp_()
        total = e.sum(1).float()
        ctx.e, ctx.total = e, total
        return total.log()

    @staticmethod
    def backward(ctx, grad):
        return ctx.e.mul_((grad / ctx.total).to(ctx.e.dtype)[:, None])
