"""Fits the ranker. Cross-entropy makes its output a probability, and a listwise term sharpens the order."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from app.artifacts.bundle import Bundle
from app.baskets.recommender.features import FEATURES
from app.baskets.recommender.network import Ranker
from app.core.arrays import Ints
from app.core.devices import upload
from training.baskets.evaluation import K
from training.baskets.recommender.examples import Examples
from training.baskets.recommender.loop import training_loop
from training.run import Run

_BATCH = 32
_RATE = 0.005
_ENTROPY_WEIGHT = 0.25
_RANGE_CARTS, _CALIBRATION_CARTS = 2_000, 12_000
_RANGE_STRIDE = 7
"""Of their candidates one in so many is read: a prime, so that every place in a list has its turn."""
_PRIOR_HITS = 20
"""Hits added to both sides when levelling, so that a handful moves little."""


class _Batch(NamedTuple):
    logits: Tensor  # [carts, candidates]
    bought: Tensor
    weights: Tensor
    gains: Tensor  # [carts]


class RankerTrainer:
    def __init__(self, width: int, run: Run) -> None:
        self._width, self._run, self._rng = width, run, run.rng("head")
        with run.seeded("head"):
            self._ranker = Ranker(width).to(run.device)
        # It starts as the prior, so a shop with few orders cannot fall far below that.
        torch.nn.init.zeros_(self._ranker.last.weight)
        torch.nn.init.zeros_(self._ranker.last.bias)
        self._ranker.scale.zero_()
        self._tables: dict[int, Examples] = {}  # on the device, by their number of features
        self._widths = self._rows = np.empty(0, np.int64)  # each example's table, and its row there
        self._newest = 0  # the first example of the newest fold

    def add(self, examples: Iterable[Examples]) -> None:
        self._newest = len(self._widths)
        parts = {width: [table] for width, table in self._tables.items()}
        for part in examples:
            count, _, width = part.features.shape
            self._widths = np.append(self._widths, np.full(count, width))
            parts.setdefault(width, []).append(Examples(*(column.to(self._run.device) for column in part)))
        self._rows = np.empty_like(self._widths)
        for width in list(parts):
            table = self._tables[width] = Examples(*map(torch.cat, zip(*parts.pop(width), strict=True)))
            self._rows[self._widths == width] = np.arange(len(table.gains))

    def learn(self, epochs: float) -> Bundle:
        """From all the examples so far, going on from what was learned before."""
        count = len(self._widths)
        self._measure(self._rng.permutation(count)[:_RANGE_CARTS])
        steps = int(epochs * count / _BATCH)
        order = np.resize(self._rng.permutation(count), (steps, _BATCH))
        for step, _ in enumerate(training_loop(self._ranker, steps, _RATE, "Fitting the ranker", self._run)):
            torch.stack([self._loss(batch) for batch in self._batches(order[step])]).sum().backward()
        self._calibrate()
        return Bundle.of(self._ranker, width=self._width, features=FEATURES)

    def _take(self, slots: Ints) -> Iterator[Examples]:
        widths = self._widths[slots]
        rows = self._rows[slots]
        for width in np.unique(widths).tolist():
            chosen = upload(torch.from_numpy(rows[widths == width]), self._run.device)
            yield Examples(*(column.index_select(0, chosen) for column in self._tables[width]))

    def _batches(self, slots: Ints) -> Iterator[_Batch]:
        for features, bought, weights, gains in self._take(slots):
            logits = self._ranker(features.flatten(0, 1).float()).view_as(bought)
            yield _Batch(logits, bought.float(), weights, gains)

    def _loss(self, batch: _Batch) -> Tensor:
        logits, bought, weights, gains = batch
        entropy = functional.binary_cross_entropy_with_logits(logits, bought, weights, reduction="sum")
        listwise = -(logits.masked_fill(weights == 0, -1e4).log_softmax(1) * bought).sum(1) @ gains
        return _ENTROPY_WEIGHT * entropy + listwise

    @torch.no_grad()
    def _calibrate(self) -> None:
        """Shift the log odds until the top ten are bought as often as predicted, in the newest fold."""
        listed = np.empty(len(self._widths), bool)
        for width, table in self._tables.items():
            listed[self._widths == width] = table.gains.cpu().numpy() > 0
        slots = self._rng.permutation(self._newest + np.flatnonzero(listed[self._newest :]))[
            :_CALIBRATION_CARTS
        ]
        tops, hits = [], 0.0
        for chunk in np.array_split(slots, len(slots) // _BATCH + 1):
            for logits, bought, weights, _ in self._batches(chunk):
                top = logits.masked_fill(weights == 0, -1e4).topk(min(K, logits.shape[1]))
                tops.append(top.values)
                hits += float(bought.gather(1, top.indices).sum())
        odds, shift = torch.cat(tops), 0.0
        for _ in range(5):
            shift += math.log((hits + _PRIOR_HITS) / (float((odds + shift).sigmoid().sum()) + _PRIOR_HITS))
        self._ranker.last.bias.add_(shift)

    def _measure(self, slots: Ints) -> None:
        """Set the range of each feature that has none yet. One that is never seen stays switched off."""
        ranker = self._ranker
        tables = [
            part.features[part.weights > 0][::_RANGE_STRIDE].float().cpu().numpy()
            for part in self._take(slots)
        ]
        for column in np.flatnonzero(ranker.scale[: tables[-1].shape[1]].cpu().numpy() == 0).tolist():
            columns = [table[:, column] for table in tables if column < table.shape[1]]
            values = np.concatenate(columns, dtype=float)
            if not values.any():
                continue
            floor = max(float(np.quantile(values[values > 0], 0.1)), 1e-9)
            logarithms = np.log(values + floor)
            ranker.floor[column], ranker.ceiling[column] = floor, float(2 * values.max())
            ranker.centre[column], ranker.scale[column] = logarithms.mean(), 1 / max(logarithms.std(), 0.1)
