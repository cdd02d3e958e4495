"""Trains the denoising auto-encoder: hide a uniformly drawn part of each basket, and predict it."""

from functools import partial

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn import functional

from app.artifacts.bundle import Bundle
from app.baskets.recommender.network import Encoder
from training.baskets.config import RecommenderConfig
from training.baskets.corruption import Corrupter, starts_of
from training.baskets.recommender.batches import Batch, BatchMaker
from training.baskets.recommender.item_features import TrainingWindow
from training.baskets.recommender.loop import training_loop
from training.run import Run

_ENCODER_RATE, _TABLE_RATE, _TABLE_DECAY = 0.005, 0.07, 0.001
_DROPOUT = 0.2
_TERM_WEIGHT = 1.5
_MIN_SHARERS = 3
_MAX_LOGIT = 30
_ALIGNMENT = 64
"""Of the softmax's width. Tensor cores need it, and a CPU builds and keeps a kernel for each new shape."""
_CURVE_POINTS = 25


class AutoencoderTrainer:
    """One network learns on as the past grows, so that each later cut costs only a few more steps.

    An item's vector is its own row of a table plus the rows of the terms it shares, so rare items learn from
    similar items. A step touches only the rows of its batch, so it costs the same in any catalogue.
    """

    def __init__(self, terms: sp.csr_array, config: RecommenderConfig, run: Run) -> None:
        self._run, self._batch_size, width = run, config.batch_size, config.width
        shared = terms[:, np.flatnonzero(np.bincount(terms.indices) >= _MIN_SHARERS)]
        self._parts = sp.hstack([sp.eye_array(terms.shape[0]), _TERM_WEIGHT * shared], "csr", np.float32)
        with run.seeded("autoencoder"):
            self._encoder = Encoder(width, _DROPOUT).to(run.device)
            self._table = 0.05 * torch.randn(self._parts.shape[1], width + 1).to(run.device)
        self._learner = run.distributed.data_parallel(self._encoder)
        self._maker = BatchMaker(self._parts, run.distributed)
        self._normaliser = torch.compile(_normaliser, dynamic=True) if config.compiled else _normaliser
        self._table[:, -1] = 0  # the last column is the bias
        self._squares = torch.full((len(self._table),), 1e-8, device=run.device)
        self._losses: list[Tensor] = []

    def learning_curve(self) -> list[dict[str, float]]:
        """The mean training loss over each stretch of the steps so far."""
        losses = torch.cat(self._losses).cpu().numpy()
        stretches = np.array_split(np.arange(len(losses)), min(_CURVE_POINTS, len(losses)))
        means = ((int(steps[-1]) + 1, float(losses[steps].mean())) for steps in stretches)
        return [{"step": step, "training_loss": round(loss, 4)} for step, loss in means if np.isfinite(loss)]

    def learn(self, past: TrainingWindow, steps: int) -> Bundle:
        chances = (past.fading(30) + 0.02) * np.minimum(past.baskets.sizes, 100) ** 0.6
        chances /= chances.sum()
        run = self._run
        batch = max(min(self._batch_size, len(past)), run.distributed.size)
        expected = batch * past.per_item(past.per_line(chances)) + 1e-4
        # The network learns departures from popularity, so an untrained one is no worse than that.
        popularity = np.log(expected / expected.sum())
        # A batch's own items are its sample of the softmax, each counted for the batches that would miss it.
        shift = torch.as_tensor(
            popularity - np.log(-np.expm1(-expected)), dtype=torch.float, device=run.device
        )
        make = partial(self._maker.make, Corrupter(past.baskets, chances), batch)
        batches = run.batches(f"corruption {len(past)}", steps, make)
        self._losses.append(losses := torch.empty(steps, device=run.device))
        with run.seeded(f"dropout {len(past)} {run.distributed.rank}"):
            lr_scales = training_loop(self._encoder, steps, _ENCODER_RATE, "Training the auto-encoder", run)
            for step, (lr_scale, drawn) in enumerate(zip(lr_scales, batches, strict=True)):
                losses[step] = self._step(drawn, shift, lr_scale)
        table = self._parts @ self._table.cpu().numpy()
        arrays = {"vectors": table[:, :-1].copy(), "bias": (table[:, -1] + popularity).astype(np.float32)}
        return Bundle(arrays, parts={"encoder": Bundle.of(self._encoder)})

    def _step(self, batch: Batch, shift: Tensor, lr_scale: float) -> Tensor:
        vectors = batch.from_table.times(self._table).requires_grad_()
        loss = self._loss(vectors, shift[batch.items], batch)
        loss.backward()
        assert vectors.grad is not None
        touched, gradient = batch.touched, batch.to_table.times(self._run.distributed.mean(vectors.grad))
        # Adagrad with one accumulator a row
        squares = self._squares[touched] + torch.linalg.vector_norm(gradient, dim=1) ** 2 / gradient.shape[1]
        table = self._table.index_select(0, touched).mul_(1 - _TABLE_DECAY * lr_scale)
        self._squares[touched] = squares
        self._table.index_copy_(
            0, touched, table.addcmul_(gradient, squares.rsqrt()[:, None] * (-_TABLE_RATE * lr_scale))
        )
        return loss.detach()

    def _loss(self, present: Tensor, shift: Tensor, batch: Batch) -> Tensor:
        """`present` has the vector and bias of each of the batch's items."""
        shown = batch.shown_counts
        spare = -len(present) % _ALIGNMENT
        vectors = functional.pad(present[:, :-1], (0, 0, 0, spare)).contiguous()
        bias = functional.pad(present[:, -1] + shift, (0, spare), value=-_MAX_LOGIT)
        codes = self._learner(vectors, batch.shown, functional.pad(shown.cumsum(0), (1, 0)), shown.float())
        with self._run.autocast():
            normaliser = self._normaliser(codes, vectors, bias, batch.shown_rows, batch.shown)
        target = functional.embedding_bag(batch.hidden, present, starts_of(batch.hidden_counts), mode="mean")
        right = (codes * target[:, :-1]).sum(1) + target[:, -1]
        # Keeping the normaliser near zero lets serving decode a few candidates without it.
        loss: Tensor = (normaliser + 0.05 * normaliser**2 - right).mean()
        return loss


def _normaliser(codes: Tensor, vectors: Tensor, bias: Tensor, rows: Tensor, shown: Tensor) -> Tensor:
    """The log of the softmax's denominator, without each row's shown items. Most of a step's time is here."""
    logits = functional.linear(codes, vectors, bias)
    # Done behind autograd's back, which saves several passes over the largest array of the step.
    logits.detach().clamp_(max=_MAX_LOGIT)
    logits.detach().index_put_((rows, shown), logits.new_full((), -_MAX_LOGIT))
    return (logits.exp_().sum(1).float() + 1e-12).log()
