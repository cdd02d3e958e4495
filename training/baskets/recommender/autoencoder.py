"""Trains the denoising auto-encoder: hide a uniformly drawn part of each basket, and predict it."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn import functional

from app.artifacts.bundle import Bundle
from app.baskets.recommender.network import Encoder
from training.baskets.config import RecommenderConfig
from training.baskets.corruption import CorruptedBatch, Corrupter, runs, starts_of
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
        self._part_starts = torch.as_tensor(self._parts.indptr, dtype=torch.long, device=run.device)
        self._part_rows = torch.as_tensor(self._parts.indices, dtype=torch.long, device=run.device)
        self._part_weights = torch.as_tensor(self._parts.data, device=run.device)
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
        own = self._run.distributed.shard(len(past))
        batch = -(-min(self._batch_size, len(past)) // run.distributed.size)
        expected = batch * past.per_item(past.per_line(chances)) + 1e-4
        # The network learns departures from popularity, so an untrained one is no worse than that.
        popularity = np.log(expected / expected.sum())
        # A batch's own items are its sample of the softmax, each counted for the batches that would miss it.
        shift = torch.as_tensor(
            popularity - np.log(-np.expm1(-expected)), dtype=torch.float, device=run.device
        )
        corrupter = Corrupter(past.baskets.take(own), chances[own], run.device)
        self._losses.append(losses := torch.empty(steps, device=run.device))
        with run.seeded(f"corruption {len(past)} {run.distributed.rank}"):
            lr_scales = training_loop(self._encoder, steps, _ENCODER_RATE, "Training the auto-encoder", run)
            for step, lr_scale in enumerate(lr_scales):
                losses[step] = self._step(corrupter.draw(batch), shift, lr_scale)
        table = self._parts @ self._table.cpu().numpy()
        arrays = {"vectors": table[:, :-1].copy(), "bias": (table[:, -1] + popularity).astype(np.float32)}
        return Bundle(arrays, parts={"encoder": Bundle.of(self._encoder)})

    def _step(self, drawn: CorruptedBatch, shift: Tensor, lr_scale: float) -> Tensor:
        present, items = drawn.items.unique(return_inverse=True)
        counts, owners, parts = runs(self._part_starts, present)
        rows = self._part_rows[parts]
        weights = self._part_weights[parts]
        vectors = _sums(self._table, rows, counts, weights).requires_grad_()
        loss = self._loss(vectors, shift[present], drawn._replace(items=items))
        loss.backward()
        assert vectors.grad is not None
        touched, gradient = _by_row(rows, vectors.grad, owners, weights)
        distributed = self._run.distributed
        if distributed.size > 1:  # as dense tensors, since NCCL takes no sparse gradients
            rows = distributed.all_gather(touched)
            gradient = distributed.all_gather(gradient / distributed.size)
            touched, gradient = _by_row(rows, gradient, torch.arange(len(rows), device=rows.device), None)
        # Adagrad with one accumulator a row
        squares = self._squares[touched] + torch.linalg.vector_norm(gradient, dim=1) ** 2 / gradient.shape[1]
        table = self._table.index_select(0, touched).mul_(1 - _TABLE_DECAY * lr_scale)
        self._squares[touched] = squares
        self._table.index_copy_(
            0, touched, table.addcmul_(gradient, squares.rsqrt()[:, None] * (-_TABLE_RATE * lr_scale))
        )
        return loss.detach()

    def _loss(self, present: Tensor, shift: Tensor, drawn: CorruptedBatch) -> Tensor:
        """`present` has the vector and bias of each of the batch's items, and the lines point into it."""
        rows = drawn.rows[~drawn.hidden]
        items = drawn.items[~drawn.hidden]
        shown = torch.bincount(rows, minlength=len(drawn.sizes))
        spare = -len(present) % _ALIGNMENT
        vectors = functional.pad(present[:, :-1], (0, 0, 0, spare)).contiguous()
        bias = functional.pad(present[:, -1] + shift, (0, spare), value=-_MAX_LOGIT)
        codes = self._learner(vectors, items, functional.pad(shown.cumsum(0), (1, 0)), shown.float())
        with self._run.autocast():
            normaliser = self._normaliser(codes, vectors, bias, rows, items)
        starts = starts_of(drawn.sizes - shown)
        target = functional.embedding_bag(drawn.items[drawn.hidden], present, starts, mode="mean")
        right = (codes * target[:, :-1]).sum(1) + target[:, -1]
        # Keeping the normaliser near zero lets serving decode a few candidates without it.
        loss: Tensor = (normaliser + 0.05 * normaliser**2 - right).mean()
        return loss


def _normaliser(codes: Tensor, vectors: Tensor, bias: Tensor, rows: Tensor, shown: Tensor) -> Tensor:
    """The log of the softmax's denominator, without each row's shown items. Most of a step's time is here."""
    logits = functional.linear(codes, vectors, bias)
    # Done behind autograd's back, which saves several passes over the largest array of the step.
    logits.detach().clamp_(max=_MAX_LOGIT)
    logits.detach()[rows, shown] = -_MAX_LOGIT
    return (logits.exp_().sum(1).float() + 1e-12).log()


def _sums(table: Tensor, rows: Tensor, counts: Tensor, weights: Tensor | None) -> Tensor:
    return functional.embedding_bag(rows, table, starts_of(counts), mode="sum", per_sample_weights=weights)


def _by_row(
    rows: Tensor, gradients: Tensor, sources: Tensor, weights: Tensor | None
) -> tuple[Tensor, Tensor]:
    """The distinct rows, and for each the weighted sum of its sources' gradients."""
    rows, order = rows.sort(stable=True)
    distinct, counts = rows.unique_consecutive(return_counts=True)
    return distinct, _sums(gradients, sources[order], counts, None if weights is None else weights[order])
