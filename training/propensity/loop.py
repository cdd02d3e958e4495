"""The training loop, for several networks at once, each on its own rows."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from app.core.arrays import Bools, Floats, Ints, chunks
from app.propensity.network import ALL_MEMBERS, Network
from training.propensity.encoding import Encoded
from training.propensity.examples import Examples
from training.propensity.masks import Masks


@dataclass(frozen=True)
class Hyperparameters:
    batch_size: int
    learning_rate: float
    layer: int = 1
    """The hidden layer that is masked."""
    sparsity: float = 0.0
    """The penalty on the length of all the weights that leave one column (a group lasso)."""
    weight_decay: float = 0.0


class TrainingLoop:
    def __init__(
        self, encoded: Encoded, examples: Examples, hidden: Sequence[int], members: int, device: torch.device
    ) -> None:
        self._device = device
        self._piecewise = copy.deepcopy(encoded.piecewise).to(device)
        self._positions = encoded.positions.to(device)
        self._labels = self._tensor(examples.labels).float()
        self._periods = self._tensor(examples.periods).long()
        self.network = Network(members, [len(self._piecewise.column), *hidden]).to(device)
        # A level per member and period takes up the shop's busy and quiet times. It is not served.
        buyers = np.bincount(examples.periods, examples.labels)
        shoppers = np.bincount(examples.periods)
        self._levels = self._tensor(np.log((buyers + 0.5) / (shoppers - buyers + 0.5))).float()
        self._levels = self._levels.repeat(members, 1).requires_grad_()

    @torch.no_grad()
    def initialise(self, gain: float, bias: float) -> None:
        for weights, biases in zip(self.network.weights, self.network.biases, strict=True):
            weights.copy_(torch.randn_like(weights) * gain / weights.shape[2] ** 0.5)
            biases.fill_(bias)

    def steps(
        self,
        masks: Masks,
        settings: Hyperparameters,
        train_mask: Bools | None = None,
        scales: Floats | None = None,
    ) -> Iterator[int]:
        """Take one step of Adam after another, for as long as the caller goes on.

        A member learns only from the examples that `train_mask` (members, examples) marks, and as if its
        inputs were multiplied by `scales` (members, inputs).
        """
        first, *later = self.network.weights
        mask = None if train_mask is None else self._tensor(train_mask)
        scale = 1.0 if scales is None else self._tensor(scales).float()[:, None]
        # Adam moves the unscaled weights. The network holds the scaled ones, so it serves with no scales.
        unscaled = first.detach().clone()
        first.detach().mul_(scale)
        groups = [
            {"params": [unscaled, *later], "weight_decay": settings.weight_decay},
            {"params": [*self.network.biases, self._levels], "weight_decay": 0.0},
        ]
        optimiser = torch.optim.AdamW(groups, settings.learning_rate, fused=True)
        for iteration, batch in enumerate(self._batches(settings.batch_size), 1):
            inputs = self._piecewise(self._positions[batch])
            logits = self.network(inputs, masks.at(iteration, len(first), batch), settings.layer)
            logits = logits + self._levels.index_select(1, self._periods[batch])
            # The gradient of the cross-entropy, without computing the loss itself.
            errors = (logits.detach().sigmoid() - self._labels[batch]) / len(batch)
            if mask is not None:
                errors *= mask.index_select(1, batch)
            self.network.zero_grad()
            self._levels.grad = None
            logits.backward(errors)
            unscaled.grad = first.grad.mul_(scale)
            if settings.sparsity:
                unscaled.grad.addcmul_(unscaled, settings.sparsity / self._lengths(unscaled))
            optimiser.step()
            torch.mul(unscaled, scale, out=first.detach())
            yield iteration

    @torch.no_grad()
    def logits(self, network: Network, chosen: Ints, members: slice = ALL_MEMBERS) -> Floats:
        """(members, chosen examples), without the periods' levels."""
        positions = self._positions[self._tensor(chosen)]
        parts = [
            network(self._piecewise(positions[chunk]), members=members)
            for chunk in chunks(len(positions), 512)
        ]
        return np.asarray(torch.cat(parts, 1).cpu().numpy())

    def _batches(self, size: int) -> Iterator[torch.Tensor]:
        while True:
            order = torch.randperm(len(self._labels), device=self._device)
            yield from order.tensor_split(-(-len(order) // size))

    def _lengths(self, weights: torch.Tensor) -> torch.Tensor:
        """(members, 1, inputs): the length of all the weights that leave each input's column."""
        column = self._piecewise.column
        squares = weights.new_zeros(len(weights), self._positions.shape[1])
        squares.index_add_(1, column, weights.square().sum(1))
        return (squares.sqrt_() + 1e-4).index_select(1, column)[:, None]

    def _tensor(self, array: Bools | Floats | Ints) -> torch.Tensor:
        return torch.tensor(array, device=self._device)
