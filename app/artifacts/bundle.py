"""A trained model as plain data, ready to be written to a version folder."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

import torch
from numpy.typing import NDArray

_Network = TypeVar("_Network", bound=torch.nn.Module)


@dataclass(frozen=True)
class Bundle:
    """Numeric arrays, JSON values and nested bundles, each by name.

    Loaded arrays are writable copy-on-write maps of their files, so workers share the memory.
    """

    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    values: Mapping[str, Any] = field(default_factory=dict)
    parts: Mapping[str, "Bundle"] = field(default_factory=dict)

    @classmethod
    def of(cls, network: torch.nn.Module, **values: Any) -> Self:
        """A network's weights, with the values needed to build it again."""
        state = network.state_dict()
        return cls({name: tensor.detach().cpu().numpy().copy() for name, tensor in state.items()}, values)

    def fill(self, network: _Network) -> _Network:
        """Give a newly built network these weights, without copying them, and freeze it."""
        state = {name: torch.from_numpy(array) for name, array in self.arrays.items()}
        network.load_state_dict(state, assign=True)
        return network.eval().requires_grad_(False)
