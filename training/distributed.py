"""The processes that `torchrun` starts. The main one, of rank 0, alone reads the database and publishes."""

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
from torch import Tensor, nn
from torch import distributed as dist
from torch.nn.parallel import DistributedDataParallel

from app.core.arrays import Ints

_Value = TypeVar("_Value")
_Network = TypeVar("_Network", bound=nn.Module)

_TIMEOUT = timedelta(hours=12)
"""The others wait while the main process reads the database and counts pairs."""


@dataclass(frozen=True)
class Distributed:
    """With one process, each method does nothing."""

    rank: int = 0
    size: int = 1

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def shard(self, count: int) -> Ints:
        """This process's rows. Each has one at least."""
        return np.arange(self.rank % count, count, self.size)

    def broadcast(self, make: Callable[[], _Value]) -> _Value:
        box: list[Any] = [make() if self.is_main else None]
        if self.size > 1:
            dist.broadcast_object_list(box)
        return cast(_Value, box[0])

    def broadcast_task(self, task: Callable[..., None] | None) -> None:
        """Have the others call a task, which must be picklable, with their own Run. None ends them."""
        self.broadcast(lambda: task)

    def tasks(self) -> Iterator[Callable[..., None]]:
        while task := self.broadcast(lambda: cast(Callable[..., None] | None, None)):
            yield task

    def data_parallel(self, network: _Network) -> _Network:
        """Calling the result averages gradients over all processes. It starts from the main one's weights."""
        if self.size == 1:
            return network
        return cast(
            _Network, DistributedDataParallel(network, broadcast_buffers=False, find_unused_parameters=True)
        )

    def all_gather(self, rows: Tensor) -> Tensor:
        """Every process's rows end to end, however many each has."""
        if self.size == 1:
            return rows
        counts = torch.zeros(self.size, dtype=torch.long, device=rows.device)
        counts[self.rank] = len(rows)
        dist.all_reduce(counts)
        padded = rows.new_zeros(int(counts.max()), *rows.shape[1:])
        padded[: len(rows)] = rows
        parts = [torch.empty_like(padded) for _ in range(self.size)]
        dist.all_gather(parts, padded)
        return torch.cat([part[:count] for part, count in zip(parts, counts.tolist(), strict=True)])


SINGLE_PROCESS = Distributed()


@contextmanager
def init_distributed(device: torch.device) -> Iterator[Distributed]:
    """Join the other processes, if torchrun started any."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "TORCHELASTIC_RUN_ID" not in os.environ:
        yield SINGLE_PROCESS
        return
    if device.type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_TIMEOUT)
    try:
        distributed = Distributed(dist.get_rank(), dist.get_world_size())
        yield distributed
        if distributed.is_main:
            distributed.broadcast_task(None)
    finally:
        dist.destroy_process_group()
