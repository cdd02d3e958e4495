"""Gradient descent on several networks at once, each with its own mask and its own rows."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from app.arrays import Bools, Floats, Ints
from app.propensity.model import chunks
from app.propensity.network import EVERY, Network
from training.propensity.encoding import Encoded
from training.propensity.examples import Examples
from training.propensity.masks import Masks


@dataclass(frozen=True)
class Pace:
    batch_size: int
    learning_rate: float
    layer: int = 1
    """The hidden layer that is masked."""
    sparsity: float = 0.0
    """The penalty on the length of all the weights that leave one column (a group lasso)."""
    weight_decay: float = 0.0


class Descent:
    def __init__(
        self, encoded: Encoded, examples: Examples, hidden: Sequence[int], members: int, device: torch.device
    ) -> None:
        self._device = device
        self._ramps = copy.deepcopy(encoded.ramps).to(device)
        self._places = encoded.places.to(device)
        self._labels = self._tensor(examples.labels).float()
        self._periods = self._tensor(examples.periods).long()
        self.network = Network(members, [len(self._ramps.column), *hidden]).to(device)
        # A level per member and period takes up the shop's busy and quiet times. It is not served.
        buyers, shoppers = np.bincount(examples.periods, examples.labels), np.bincount(examples.periods)
        self._levels = self._tensor(np.log((buyers + 0.5) / (shoppers - buyers + 0.5))).float()
        self._levels = self._levels.repeat(members, 1).requires_grad_()

    @torch.no_grad()
    def start(self, distinct: int, gain: float, bias: float) -> None:
        """Draw the weights of the first `distinct` members. The others repeat them, as their twins."""
        for weights, biases in zip(self.network.weights, self.network.biases, strict=True):
            drawn = torch.randn_like(weights[:distinct]) * gain / weights.shape[2] ** 0.5
            weights.copy_(drawn.repeat(len(weights) // distinct, 1, 1))
            biases.fill_(bias)

    def steps(
        self, masks: Masks, pace: Pace, taught: Bools | None = None, scales: Floats | None = None
    ) -> Iterator[int]:
        """Take one step of Adam after another, for as long as the caller goes on.

        A member learns only from the examples that `taught` (members, examples) marks, and as if its inputs
        were multiplied by `scales` (members, inputs).
        """
        first, *later = self.network.weights
        lessons = None if taught is None else self._tensor(taught)
        scale = 1.0 if scales is None else self._tensor(scales).float()[:, None]
        # Adam moves the unscaled weights. The network holds the scaled ones, so it serves with no scales.
        unscaled = first.detach().clone()
        first.detach().mul_(scale)
        groups = [
            {"params": [unscaled, *later], "weight_decay": pace.weight_decay},
            {"params": [*self.network.biases, self._levels], "weight_decay": 0.0},
        ]
        optimiser = torch.optim.AdamW(groups, pace.learning_rate, fused=True)
        for iteration, batch in enumerate(self._batches(pace.batch_size), 1):
            logits = self.network(self._ramps(self._places[batch]), masks.at(iteration, batch), pace.layer)
            logits = logits + self._levels.index_select(1, self._periods[batch])
            # The gradient of the cross-entropy, without computing the loss itself.
            errors = (logits.detach().sigmoid() - self._labels[batch]) / len(batch)
            if lessons is not None:
                errors *= lessons.index_select(1, batch)
            self.network.zero_grad()
            self._levels.grad = None
            logits.backward(errors)
            unscaled.grad = first.grad.mul_(scale)
            if pace.sparsity:
                unscaled.grad.addcmul_(unscaled, pace.sparsity / self._lengths(unscaled))
            optimiser.step()
            torch.mul(unscaled, scale, out=first.detach())
            yield iteration

    @torch.no_grad()
    def logits(self, network: Network, chosen: Ints, members: slice = EVERY) -> Floats:
        """(members, chosen examples), without the periods' levels."""
        places = self._places[self._tensor(chosen)]
        parts = [network(self._ramps(places[chunk]), members=members) for chunk in chunks(len(places), 512)]
        return np.asarray(torch.cat(parts, 1).cpu().numpy())

    def _batches(self, size: int) -> Iterator[torch.Tensor]:
        while True:
            order = torch.randperm(len(self._labels), device=self._device)
            yield from order.tensor_split(-(-len(order) // size))

    def _lengths(self, weights: torch.Tensor) -> torch.Tensor:
        """(members, 1, inputs): the length of all the weights that leave each input's column."""
        column = self._ramps.column
        squares = weights.new_zeros(len(weights), self._places.shape[1])
        squares.index_add_(1, column, weights.square().sum(1))
        return (squares.sqrt_() + 1e-4).index_select(1, column)[:, None]

    def _tensor(self, array: Bools | Floats | Ints) -> torch.Tensor:
        return torch.tensor(array, device=self._device)
