"""Several small networks of one shape, run side by side in a few matrix products."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import nn

ALL_MEMBERS = slice(None)


class Network(nn.Module):
    def __init__(self, members: int, sizes: Sequence[int]) -> None:
        """`sizes` counts the inputs and then the units of each hidden layer."""
        super().__init__()
        self.sizes = list(sizes)
        shapes = list(pairwise([*sizes, 1]))
        self.weights = nn.ParameterList(torch.zeros(members, units, inputs) for inputs, units in shapes)
        self.biases = nn.ParameterList(torch.zeros(members, units, 1) for _, units in shapes)

    def forward(
        self,
        inputs: torch.Tensor,
        mask: torch.Tensor | None = None,
        layer: int = 1,
        members: slice = ALL_MEMBERS,
    ) -> torch.Tensor:
        """(inputs, rows) to logits (members, rows). `mask` (members, units, rows) multiplies `layer`."""
        hidden = inputs
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            weight, bias = weight[members], bias[members]
            if depth == 0:
                # All members read the same inputs, so one product serves them.
                hidden = torch.addmm(bias.flatten(0, 1), weight.flatten(0, 1), hidden)
                hidden = hidden.unflatten(0, weight.shape[:2])
                continue
            hidden = hidden.relu()
            if mask is not None and depth == layer:
                hidden = hidden * mask
            hidden = torch.baddbmm(bias, weight, hidden)
        return hidden.squeeze(1)

    def split(self) -> list["Network"]:
        """A frozen copy of each member."""
        copies = [Network(1, self.sizes).requires_grad_(False) for _ in self.biases[0]]
        for member, copy in enumerate(copies):
            copy.load_state_dict({name: whole[[member]] for name, whole in self.state_dict().items()})
        return copies


class Centres(nn.Module):
    """Gives a row to the cluster with the nearest centre, by a weighted L1 or L2 distance."""

    centres: torch.Tensor
    weights: torch.Tensor

    def __init__(self, count: int, inputs: int, norm: int) -> None:
        super().__init__()
        self.norm = norm
        self.register_buffer("centres", torch.zeros(count, inputs))  # already weighted
        self.register_buffer("weights", torch.ones(inputs))

    def __len__(self) -> int:
        return len(self.centres)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """(inputs, rows) to a cluster per row."""
        if self.norm == 1:
            return torch.cdist(inputs.T * self.weights, self.centres, p=1).argmin(1)
        # The row's own length is the same for every centre, so it is left out.
        lengths = self.centres.square().sum(1, keepdim=True)
        return torch.addmm(lengths, self.centres * self.weights, inputs, alpha=-2).argmin(0)
