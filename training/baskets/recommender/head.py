"""Fits the head. Cross-entropy makes its output a probability, and a listwise term sharpens the order."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from app.artifacts.bundle import Bundle
from app.baskets.recommender.network import Head
from app.baskets.recommender.signals import ANONYMOUS, SIGNALS
from training.baskets.recommender.descent import descend
from training.baskets.recommender.examples import Example
from training.run import Run

_BATCH = 32
_RATE = 0.005
_ENTROPY_WEIGHT = 0.5
_RANGE_CARTS = 2_000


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
            batch = [examples[place] for place in order[step]]
            groups = (
                [one for one in batch if one.signals.shape[1] == len(names)] for names in (ANONYMOUS, SIGNALS)
            )
            torch.stack([self._loss(group) for group in groups if group]).sum().backward()
        return Bundle.of(self._head, width=self._width)

    def _loss(self, batch: list[Example]) -> Tensor:
        device = self._run.device
        signals, *columns = zip(*batch, strict=True)
        bought, weights, gains = (
            torch.from_numpy(np.array(column, np.float32)).to(device) for column in columns
        )
        logits = self._head(torch.cat(signals).to(device).float()).view(bought.shape)
        entropy = functional.binary_cross_entropy_with_logits(logits, bought, weights, reduction="sum")
        listwise: Tensor = -(logits.masked_fill(weights == 0, -1e4).log_softmax(1) * bought).sum(1) @ gains
        return _ENTROPY_WEIGHT * entropy + listwise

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
