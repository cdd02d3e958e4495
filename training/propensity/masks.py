"""The cluster mask, the random mask that it alternates with, and the controls."""

import torch

from training.propensity.config import Mask

_POOL = 4_096


class Masks:
    """What multiplies one hidden layer at each iteration.

    A mask is divided by the share of units it keeps, so that prediction needs none.
    """

    def __init__(
        self,
        kind: Mask,
        clusters: torch.Tensor,
        count: int,
        units: int,
        shared: int,
        keep: float | None = None,
    ) -> None:
        """`clusters` holds each example's cluster, below `count`. The first `shared` units belong to all."""
        device = clusters.device
        unit = torch.arange(units, device=device)[:, None]
        owned = (unit < shared) | ((unit - shared) % count == torch.arange(count, device=device))
        self._owned = owned / owned.float().mean(0)  # (units, clusters)
        self._keep = keep or float(owned.float().mean())
        self._kind = kind
        shuffled = clusters[torch.randperm(len(clusters), device=device)]
        self._clusters = shuffled if kind == "random" else clusters
        self._pool = torch.empty(0, 0, 0)

    def at(self, iteration: int, members: int, examples: torch.Tensor) -> torch.Tensor | None:
        """It broadcasts to (members, units, examples). Odd iterations, from 1, take the cluster mask."""
        drawn = self._random(members, len(examples))  # always, so that all kinds get the same batches
        if self._kind == "none":
            return None
        if self._kind == "always" or (self._kind != "dropout" and iteration % 2):
            return self._owned.index_select(1, self._clusters[examples])
        return drawn

    def _random(self, members: int, rows: int) -> torch.Tensor:
        # Drawing every mask afresh would take longer than the rest of a step, so each is a window on a pool.
        if self._pool.shape[2] < rows + _POOL:
            draws = torch.rand(members, len(self._owned), rows + _POOL, device=self._owned.device)
            self._pool = (draws < self._keep) / self._keep
        start = int(torch.randint(_POOL, ()))
        return self._pool[:, :, start : start + rows]
