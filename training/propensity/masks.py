"""The cluster mask, the random mask that it alternates with, and the controls."""

from collections.abc import Sequence

import torch

from training.propensity.config import Mask

_POOL = 4_096


class Masks:
    """What multiplies one hidden layer at each iteration, for members that may each follow another rule.

    A mask is divided by the share of units it keeps, so that prediction needs none.
    """

    def __init__(
        self,
        kinds: Sequence[Mask],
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
        self._kinds = list(kinds)
        self._clusters = clusters
        self._shuffled = clusters[torch.randperm(len(clusters), device=device)]
        self._pool = torch.empty(0, 0, 0)

    def at(self, iteration: int, examples: torch.Tensor) -> torch.Tensor:
        """(members, units, examples). Iterations count from 1, and the odd ones take the cluster mask."""
        drawn = self._random(len(examples))
        made: dict[Mask, torch.Tensor] = {}
        for kind in dict.fromkeys(self._kinds):
            if kind == "none":
                made[kind] = torch.ones_like(drawn[0])
            elif kind == "always" or (kind != "dropout" and iteration % 2):
                clusters = self._shuffled if kind == "random" else self._clusters
                made[kind] = self._owned.index_select(1, clusters[examples])
        if not made:
            return drawn
        return torch.stack([made.get(kind, drawn[member]) for member, kind in enumerate(self._kinds)])

    def _random(self, rows: int) -> torch.Tensor:
        # Drawing every mask afresh would take longer than the rest of a step, so each is a window on a pool.
        if self._pool.shape[2] < rows + _POOL:
            draws = torch.rand(len(self._kinds), len(self._owned), rows + _POOL, device=self._owned.device)
            self._pool = (draws < self._keep) / self._keep
        start = int(torch.randint(_POOL, ()))
        return self._pool[:, :, start : start + rows]
