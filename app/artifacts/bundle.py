"""A trained model as plain data, ready to be written to a version folder."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:  # a command that only lists versions need not load torch
    from torch import nn

_Network = TypeVar("_Network", bound="nn.Module")


@dataclass(frozen=True)
class Bundle:
    """Numeric arrays, JSON values and nested bundles, each by name.

    Loaded arrays are writable copy-on-write maps of their files, so workers share the memory.
    """

    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    values: Mapping[str, Any] = field(default_factory=dict)
    parts: Mapping[str, "Bundle"] = field(default_factory=dict)

    @classmethod
    def of(cls, network: "nn.Module", **values: Any) -> Self:
        """A network's weights, with the values needed to build it again."""
        state = network.state_dict()
        return cls({name: tensor.detach().cpu().numpy().copy() for name, tensor in state.items()}, values)

    def plus(self, **additions: Mapping[str, Any]) -> Self:
        """A copy with further `arrays`, `values` or `parts`."""
        return replace(self, **{name: {**getattr(self, name), **more} for name, more in additions.items()})

    def is_finite(self) -> bool:
        finite = all(np.isfinite(array).all() for array in self.arrays.values())
        return finite and all(part.is_finite() for part in self.parts.values())

    def fill(self, network: _Network) -> _Network:
        """Give a newly built network these weights, without copying them, and freeze it."""
        import torch

        state = {name: torch.from_numpy(array) for name, array in self.arrays.items()}
        network.load_state_dict(state, assign=True)
        return network.eval().requires_grad_(False)
