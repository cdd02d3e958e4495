"""The processes that `torchrun` starts. The first leads: it reads the store, and it alone publishes."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar, cast

import numpy as np
import torch

# Imported after a group starts, as an optimiser would, it keeps the group's threads alive to abort the exit.
import torch.distributed.nn
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from app.arrays import Ints

_Value = TypeVar("_Value")
_Network = TypeVar("_Network", bound=nn.Module)

_PATIENCE = timedelta(hours=12)
"""The others wait while the leader reads the store and counts evidence."""


@dataclass(frozen=True)
class Team:
    """With one member, each method does nothing."""

    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def share(self, count: int) -> Ints:
        """This member's rows. Each has one at least."""
        return np.arange(self.rank % count, count, self.size)

    def from_leader(self, make: Callable[[], _Value]) -> _Value:
        box: list[Any] = [make() if self.leads else None]
        if self.size > 1:
            distributed.broadcast_object_list(box)
        return cast(_Value, box[0])

    def summon(self, task: Callable[..., None] | None) -> None:
        """Have the others call a task, which must be picklable, with their own Run. None dismisses them."""
        self.from_leader(lambda: task)

    def tasks(self) -> Iterator[Callable[..., None]]:
        while task := self.from_leader(lambda: cast(Callable[..., None] | None, None)):
            yield task

    def in_step(self, network: _Network) -> _Network:
        """Calling the result averages gradients over the team. It starts from the leader's weights."""
        if self.size == 1:
            return network
        return cast(
            _Network, DistributedDataParallel(network, broadcast_buffers=False, find_unused_parameters=True)
        )

    def joined(self, rows: Tensor) -> Tensor:
        """Every member's rows end to end, however many each has."""
        if self.size == 1:
            return rows
        counts = torch.zeros(self.size, dtype=torch.long, device=rows.device)
        counts[self.rank] = len(rows)
        distributed.all_reduce(counts)
        padded = rows.new_zeros(int(counts.max()), *rows.shape[1:])
        padded[: len(rows)] = rows
        parts = [torch.empty_like(padded) for _ in range(self.size)]
        distributed.all_gather(parts, padded)
        return torch.cat([part[:count] for part, count in zip(parts, counts.tolist(), strict=True)])


ALONE = Team()


@contextmanager
def assemble(device: torch.device) -> Iterator[Team]:
    """Join the other processes, if torchrun started any."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "TORCHELASTIC_RUN_ID" not in os.environ:
        yield ALONE
        return
    if device.type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_PATIENCE)
    try:
        team = Team(distributed.get_rank(), distributed.get_world_size())
        yield team
        if team.leads:
            team.summon(None)
    finally:
        distributed.destroy_process_group()
