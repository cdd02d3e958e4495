"""Trains the denoising auto-encoder: hide a uniformly drawn part of each basket, and predict it."""

import math

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn import functional

from app.arrays import Floats, Ints, gather, offsets
from app.artifacts.bundle import Bundle
from app.baskets.recommender.network import Encoder
from app.ledger import Ledger
from training.baskets.recommender.config import RecommenderConfig
from training.baskets.recommender.traits import fading
from training.run import Run

X = dict(batch=512, lr=0.005, wd=0.1, drop=0.2, hl=45, sp=0.5, norm=0.05, init=0.05, cap=100, df=3, tw=1, eps=1e-8, tlr=0.1, twd=0.001, mask=1)


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported()
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


class AutoencoderTrainer:
    """One network learns on as the past grows, so that each later cut costs only a few more steps.

    An item's vector is its own row of a table plus the rows of the terms it shares, so rare items learn from
    their kin. A step touches only the rows of its batch, so it costs the same in any catalogue.
    """

    def __init__(self, terms: sp.csr_array, config: RecommenderConfig, run: Run) -> None:
        self._run, self._rng = run, run.rng("autoencoder")
        item_count = terms.shape[0]
        shared = terms[:, np.flatnonzero(np.bincount(terms.indices, minlength=terms.shape[1]) >= X["df"])]
        self._parts = sp.hstack([sp.eye_array(item_count), shared * X["tw"]], "csr", np.float32)
        with run.seeded("autoencoder"):
            self._encoder = Encoder(config.width, X["drop"]).to(run.device)
            self._table = X["init"] * torch.randn(self._parts.shape[1], config.width + 1).to(run.device)
        self._table[:, -1] = 0  # the last column is the bias
        self._squares = torch.full((len(self._table),), X["eps"], device=run.device)
        self._optimiser = torch.optim.AdamW(self._encoder.parameters(), weight_decay=X["wd"], fused=True)
        self._half = has_fast_bfloat16(run.device)

    def learn(self, past: Ledger, ages: Floats, steps: int) -> Bundle:
        sizes, item_count = past.sizes, self._parts.shape[0]
        chances = (fading(ages, X["hl"]) + 0.02) * np.minimum(sizes, X["cap"]) ** X["sp"]
        chances /= chances.sum()
        batch = min(X["batch"], len(past))
        expected = batch * np.bincount(past.items, np.repeat(chances, sizes), item_count) + 1e-4
        # The network learns departures from popularity, so an untrained one is no worse than that.
        popularity = np.log(expected / expected.sum())
        # A batch's own items are its negatives, each counted for the batches that would miss it.
        shift = (popularity - np.log(-np.expm1(-expected))).astype(np.float32)
        drawn = self._rng.choice(len(past), (steps, batch), p=chances)
        with self._run.seeded(f"dropout {len(past)}"):
            for step, baskets in enumerate(drawn):
                self._step(past, baskets, shift, min((step + 1) / 20, 1 - step / steps))
                self._run.progress("Training the auto-encoder", step + 1, steps)
        table = self._parts @ self._table.cpu().numpy()
        arrays = {"vectors": table[:, :-1].copy(), "bias": (table[:, -1] + popularity).astype(np.float32)}
        return Bundle(arrays, parts={"encoder": Bundle.of(self._encoder)})

    def _step(self, past: Ledger, baskets: Ints, shift: Floats, pace: float) -> None:
        bounds, lines = gather(past.starts, baskets)
        present, items = np.unique(past.items[lines], return_inverse=True)
        parts = self._parts[present]
        touched, columns = np.unique(parts.indices, return_inverse=True)
        parts = sp.csr_array((parts.data, columns, parts.indptr), (len(present), len(touched)))
        rows = self._tensor(touched.astype(np.int64))
        table = self._table.index_select(0, rows)
        vectors = self._combine(parts, table).requires_grad_()
        self._optimiser.param_groups[0]["lr"] = X["lr"] * pace
        self._optimiser.zero_grad()
        self._loss(vectors, self._tensor(shift[present]), items, bounds).backward()
        self._optimiser.step()
        # Adagrad with one accumulator a row
        gradient = self._combine(parts.T.tocsr(), vectors.grad)
        squares = self._squares[rows] + torch.linalg.vector_norm(gradient, dim=1) ** 2 / gradient.shape[1]
        self._squares[rows] = squares
        table.mul_(1 - X["twd"] * pace).addcmul_(gradient, squares.rsqrt()[:, None], value=-X["tlr"] * pace)
        self._table.index_copy_(0, rows, table)

    def _combine(self, weights: sp.csr_array, rows: Tensor) -> Tensor:
        """The product of a sparse matrix and a dense one."""
        indices, starts = (self._tensor(array.astype(np.int64)) for array in (weights.indices, weights.indptr))
        return functional.embedding_bag(
            indices, rows, starts[:-1], mode="sum", per_sample_weights=self._tensor(weights.data)
        )

    def _loss(self, present: Tensor, shift: Tensor, items: Ints, bounds: Ints) -> Tensor:
        sizes, tensor = np.diff(bounds), self._tensor
        owners, draws = np.repeat(np.arange(len(sizes)), sizes), self._rng.random(len(items))
        # Hiding all that falls below one item's draw makes each number of hidden items equally likely.
        hidden = draws <= draws[bounds[:-1] + self._rng.integers(sizes)][owners]
        shown = np.bincount(owners[~hidden], minlength=len(sizes))
        vectors, bias = present[:, :-1].contiguous(), present[:, -1] + shift
        codes = self._encoder(vectors, tensor(items[~hidden]), tensor(offsets(shown)), tensor(shown).float())
        with torch.autocast(self._run.device.type, torch.bfloat16, enabled=self._half):
            logits = functional.linear(codes, vectors, bias)
        if X["mask"]:
            logits.data[tensor(owners[~hidden]), tensor(items[~hidden])] = -30
        normaliser = _LogSumExp.apply(logits)
        wanted, starts = tensor(items[hidden]), tensor(offsets(sizes - shown)[:-1])
        target = functional.embedding_bag(wanted, present, starts, mode="mean")
        right = (codes * target[:, :-1]).sum(1) + target[:, -1]
        # Keeping the normaliser near zero lets serving decode a few candidates without it.
        return (normaliser + X["norm"] * normaliser**2 - right).mean()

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
