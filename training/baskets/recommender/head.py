"""Fits the head. Cross-entropy makes its output a probability, and a listwise term sharpens the order."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from app.arrays import Ints
from app.artifacts.bundle import Bundle
from app.baskets.recommender.network import Head
from app.baskets.recommender.signals import ANONYMOUS, SIGNALS
from training.baskets.evaluation import K
from training.baskets.recommender.descent import descend
from training.baskets.recommender.examples import Example
from training.run import Run

_BATCH = 32
_RATE = 0.005
_ENTROPY_WEIGHT = 0.25
_RANGE_CARTS, _LEVEL_CARTS = 2_000, 12_000
_TRUST = 20
"""Hits added to both sides when levelling, so that a handful moves little."""


class _Batch(NamedTuple):
    logits: Tensor  # [carts, candidates]
    bought: Tensor
    weights: Tensor
    gains: Tensor  # [carts]


class HeadTrainer:
    def __init__(self, width: int, run: Run) -> None:
        self._width, self._run, self._rng = width, run, run.rng("head")
        with run.seeded("head"):
            self._head = Head(width).to(run.device)
        # It starts as the prior, so a shop with few orders cannot fall far below that.
        torch.nn.init.zeros_(self._head.last.weight)
        torch.nn.init.zeros_(self._head.last.bias)
        self._head.scale.zero_()

    def learn(self, examples: Sequence[Example], epochs: float) -> Bundle:
        """Go on from what was learned before."""
        self._measure([examples[place] for place in self._rng.permutation(len(examples))[:_RANGE_CARTS]])
        steps = int(epochs * len(examples) / _BATCH)
        order = np.resize(self._rng.permutation(len(examples)), (steps, _BATCH))
        for step, _ in enumerate(descend(self._head, steps, _RATE, "Fitting the head", self._run)):
            torch.stack(
                [self._loss(batch) for batch in self._batches(examples, order[step])]
            ).sum().backward()
        self._level(examples)
        return Bundle.of(self._head, width=self._width)

    def _batches(self, examples: Sequence[Example], places: Ints) -> Iterator[_Batch]:
        """The anonymous ones among these examples, and then the others, run through the head."""
        device = self._run.device
        for names in (ANONYMOUS, SIGNALS):
            if group := [
                examples[place] for place in places if examples[place].signals.shape[1] == len(names)
            ]:
                signals, *columns = zip(*group, strict=True)
                labels = [torch.from_numpy(np.array(column, np.float32)).to(device) for column in columns]
                yield _Batch(self._head(torch.cat(signals).to(device).float()).view(len(group), -1), *labels)

    def _loss(self, batch: _Batch) -> Tensor:
        logits, bought, weights, gains = batch
        entropy = functional.binary_cross_entropy_with_logits(logits, bought, weights, reduction="sum")
        listwise = -(logits.masked_fill(weights == 0, -1e4).log_softmax(1) * bought).sum(1) @ gains
        return _ENTROPY_WEIGHT * entropy + listwise

    @torch.no_grad()
    def _level(self, examples: Sequence[Example]) -> None:
        """Shift the log odds until the top ten are bought as often as predicted."""
        places = self._rng.permutation([place for place, one in enumerate(examples) if one.gain])[
            :_LEVEL_CARTS
        ]
        tops, hits = [], 0.0
        for chunk in np.array_split(places, len(places) // _BATCH + 1):
            for logits, bought, weights, _ in self._batches(examples, chunk):
                top = logits.masked_fill(weights == 0, -1e4).topk(min(K, logits.shape[1]))
                tops.append(top.values)
                hits += float(bought.gather(1, top.indices).sum())
        odds, shift = torch.cat(tops), 0.0
        for _ in range(5):
            shift += math.log((hits + _TRUST) / (float((odds + shift).sigmoid().sum()) + _TRUST))
        self._head.last.bias.add_(shift)

    def _measure(self, sample: list[Example]) -> None:
        """Set the range of each signal that has none yet. One that is never seen stays switched off."""
        head = self._head
        seen = [
            one.signals.float().numpy()[one.weights > 0][place % 4 :: 4] for place, one in enumerate(sample)
        ]
        tables = [
            np.concatenate(
                [np.empty((0, len(names))), *(rows for rows in seen if rows.shape[1] == len(names))]
            )
            for names in (ANONYMOUS, SIGNALS)
        ]
        for column in np.flatnonzero(head.scale.cpu().numpy() == 0).tolist():
            values = np.concatenate([table[:, column] for table in tables if column < table.shape[1]])
            if not values.any():
                continue
            floor = max(float(np.quantile(values[values > 0], 0.1)), 1e-9)
            logarithms = np.log(values + floor)
            head.floor[column], head.ceiling[column] = floor, float(2 * values.max())
            head.centre[column], head.scale[column] = logarithms.mean(), 1 / max(logarithms.std(), 0.1)
