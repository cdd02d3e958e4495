"""Gradient descent on several networks at once, each with its own mask and its own rows."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from app.arrays import Floats, Ints
from app.propensity.model import chunks
from app.propensity.network import EVERY, Network
from training.propensity.encoding import Encoded
from training.propensity.examples import Examples
from training.propensity.masks import Masks


@dataclass(frozen=True)
class Pace:
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.0
    layer: int = 1


class Descent:
    def __init__(
        self, encoded: Encoded, examples: Examples, hidden: Sequence[int], members: int, device: torch.device
    ) -> None:
        self.ramps = copy.deepcopy(encoded.ramps).to(device)
        self.places = encoded.places.to(device)
        self.labels = torch.tensor(examples.labels, dtype=torch.float32, device=device)
        self.periods = torch.tensor(examples.periods, dtype=torch.int64, device=device)
        self.network = Network(members, [len(self.ramps.column), *hidden]).to(device)
        # A level per member and period takes up the shop's busy and quiet times, and is not served.
        rates = (np.bincount(examples.periods, examples.labels) + 0.5) / (np.bincount(examples.periods) + 1)
        levels = torch.tensor(np.log(rates / (1 - rates)), dtype=torch.float32, device=device)
        self.levels = levels.repeat(members, 1).requires_grad_()

    @torch.no_grad()
    def start(self, distinct: int, gain: float, bias: float) -> None:
        """Draw the weights of the first `distinct` members. The others repeat them, as their twins."""
        for weights, biases in zip(self.network.weights, self.network.biases, strict=True):
            drawn = torch.randn_like(weights[:distinct]) * gain / weights.shape[2] ** 0.5
            weights.copy_(drawn.repeat(len(weights) // distinct, 1, 1))
            biases.fill_(bias)

    def steps(
        self, masks: Masks, pace: Pace, folds: Ints | None = None, left_out: Ints | None = None
    ) -> Iterator[int]:
        """Take one step of Adam after another. Member m learns nothing from the fold `left_out[m]`."""
        device = self.places.device
        fold_of = None if folds is None else torch.tensor(folds, device=device)
        spared = None if left_out is None else torch.tensor(left_out, device=device)[:, None]
        optimiser = torch.optim.AdamW(
            [
                {"params": list(self.network.weights), "weight_decay": pace.weight_decay},
                {"params": [*self.network.biases, self.levels], "weight_decay": 0.0},
            ],
            pace.learning_rate,
            fused=True,
        )
        iteration = 0
        while True:
            order = torch.randperm(len(self.labels), device=device)
            for batch in order.tensor_split(-(-len(order) // pace.batch_size)):
                iteration += 1
                logits = self.network(self.ramps(self.places[batch]), masks.at(iteration, batch), pace.layer)
                logits = logits + self.levels.index_select(1, self.periods[batch])
                # The gradient of the cross-entropy, without computing the loss itself.
                errors = (logits.detach().sigmoid() - self.labels[batch]) / len(batch)
                if fold_of is not None and spared is not None:
                    errors *= fold_of[batch] != spared
                optimiser.zero_grad()
                logits.backward(errors)
                optimiser.step()
                yield iteration

    @torch.no_grad()
    def logits(self, network: Network, chosen: Ints, members: slice = EVERY) -> Floats:
        """(members, chosen examples), without the periods' levels."""
        places = self.places[torch.tensor(chosen, device=self.places.device)]
        parts = [network(self.ramps(places[chunk]), members=members) for chunk in chunks(len(places), 1_024)]
        return np.asarray(torch.cat(parts, 1).cpu().numpy()) if parts else np.empty((1, 0), np.float32)
