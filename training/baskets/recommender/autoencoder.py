"""Trains the denoising auto-encoder: hide a uniformly drawn part of each basket, and predict it."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn import functional

from app.arrays import Floats, Ints, gather, offsets
from app.artifacts.bundle import Bundle
from app.baskets.recommender.network import Encoder
from app.ledger import Ledger
from training.baskets.recommender.descent import descend
from training.baskets.recommender.traits import Past
from training.run import Run

BATCH = 512
_ENCODER_RATE, _TABLE_RATE, _TABLE_DECAY = 0.005, 0.07, 0.001
_DROPOUT = 0.2
_TERM_WEIGHT = 1.5
_LEAST_SHARERS = 3
_LARGEST_LOGIT = 30


class AutoencoderTrainer:
    """One network learns on as the past grows, so that each later cut costs only a few more steps.

    An item's vector is its own row of a table plus the rows of the terms it shares, so rare items learn from
    their kin. A step touches only the rows of its batch, so it costs the same in any catalogue.
    """

    def __init__(self, terms: sp.csr_array, width: int, run: Run) -> None:
        self._run, self._rng = run, run.rng("autoencoder")
        shared = terms[:, np.flatnonzero(np.bincount(terms.indices) >= _LEAST_SHARERS)]
        self._parts = sp.hstack([sp.eye_array(terms.shape[0]), _TERM_WEIGHT * shared], "csr", np.float32)
        with run.seeded("autoencoder"):
            self._encoder = Encoder(width, _DROPOUT).to(run.device)
            self._table = 0.05 * torch.randn(self._parts.shape[1], width + 1).to(run.device)
        self._table[:, -1] = 0  # the last column is the bias
        self._squares = torch.full((len(self._table),), 1e-8, device=run.device)
        self._half = _has_fast_bfloat16(run.device)

    def learn(self, past: Past, steps: int) -> Bundle:
        chances = (past.fading(30) + 0.02) * np.minimum(past.ledger.sizes, 100) ** 0.6
        chances /= chances.sum()
        batch = min(BATCH, len(past))
        expected = batch * past.per_item(past.per_line(chances)) + 1e-4
        # The network learns departures from popularity, so an untrained one is no worse than that.
        popularity = np.log(expected / expected.sum())
        # A batch's own items are its sample of the softmax, each counted for the batches that would miss it.
        shift = (popularity - np.log(-np.expm1(-expected))).astype(np.float32)
        drawn = self._rng.choice(len(past), (steps, batch), p=chances)
        with self._run.seeded(f"dropout {len(past)}"):
            paces = descend(self._encoder, steps, _ENCODER_RATE, "Training the auto-encoder", self._run)
            for step, pace in enumerate(paces):
                self._step(past.ledger, drawn[step], shift, pace)
        table = self._parts @ self._table.cpu().numpy()
        arrays = {"vectors": table[:, :-1].copy(), "bias": (table[:, -1] + popularity).astype(np.float32)}
        return Bundle(arrays, parts={"encoder": Bundle.of(self._encoder)})

    def _step(self, ledger: Ledger, baskets: Ints, shift: Floats, pace: float) -> None:
        bounds, lines = gather(ledger.starts, baskets)
        present, items = np.unique(ledger.items[lines], return_inverse=True)
        parts = self._parts[present]
        touched, columns = np.unique(parts.indices, return_inverse=True)
        parts = sp.csr_array((parts.data, columns, parts.indptr), (len(present), len(touched)))
        rows = self._tensor(touched).long()
        table = self._table.index_select(0, rows)
        vectors = self._product(parts, table).requires_grad_()
        self._loss(vectors, self._tensor(shift[present]), items, bounds).backward()
        assert vectors.grad is not None
        # Adagrad with one accumulator a row
        gradient = self._product(parts.T.tocsr(), vectors.grad)
        squares = self._squares[rows] + torch.linalg.vector_norm(gradient, dim=1) ** 2 / gradient.shape[1]
        table.mul_(1 - _TABLE_DECAY * pace).addcmul_(
            gradient, squares.rsqrt()[:, None], value=-_TABLE_RATE * pace
        )
        self._squares[rows] = squares
        self._table.index_copy_(0, rows, table)

    def _loss(self, present: Tensor, shift: Tensor, items: Ints, bounds: Ints) -> Tensor:
        """`present` has the vector and bias of each of the batch's items, and `items` points into it."""
        sizes, tensor = np.diff(bounds), self._tensor
        owners, draws = np.repeat(np.arange(len(sizes)), sizes), self._rng.random(len(items))
        # Hiding all that falls below one item's draw makes each number of hidden items equally likely.
        hidden = draws <= draws[bounds[:-1] + self._rng.integers(sizes)][owners]
        shown = np.bincount(owners[~hidden], minlength=len(sizes))
        # Each new shape costs a compiled matrix product and its memory, so shapes are rounded up.
        spare = -len(present) % 128
        vectors = functional.pad(present[:, :-1], (0, 0, 0, spare)).contiguous()
        bias = functional.pad(present[:, -1] + shift, (0, spare), value=-_LARGEST_LOGIT)
        codes = self._encoder(vectors, tensor(items[~hidden]), tensor(offsets(shown)), tensor(shown).float())
        with torch.autocast(self._run.device.type, torch.bfloat16, enabled=self._half):
            logits = functional.linear(codes, vectors, bias)
        # Done behind autograd's back, which saves several passes over the largest array of the step.
        logits.detach().clamp_(max=_LARGEST_LOGIT)
        logits.detach()[tensor(owners[~hidden]), tensor(items[~hidden])] = -_LARGEST_LOGIT
        normaliser = (logits.exp_().sum(1).float() + 1e-12).log()
        starts = tensor(offsets(sizes - shown)[:-1])
        target = functional.embedding_bag(tensor(items[hidden]), present, starts, mode="mean")
        right = (codes * target[:, :-1]).sum(1) + target[:, -1]
        # Keeping the normaliser near zero lets serving decode a few candidates without it.
        loss: Tensor = (normaliser + 0.05 * normaliser**2 - right).mean()
        return loss

    def _product(self, sparse: sp.csr_array, dense: Tensor) -> Tensor:
        columns, starts, weights = map(self._tensor, (sparse.indices, sparse.indptr[:-1], sparse.data))
        return functional.embedding_bag(
            columns.long(), dense, starts.long(), mode="sum", per_sample_weights=weights
        )

    def _tensor(self, array: Ints | Floats) -> Tensor:
        return torch.from_numpy(array).to(self._run.device)


def _has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())
