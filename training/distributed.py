"""The processes that `torchrun` starts. The main one, of rank 0, alone reads the database and publishes."""

import json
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
from numpy.typing import NDArray
from torch import Tensor, nn
from torch import distributed as dist
from torch.nn.parallel import DistributedDataParallel

from app.artifacts.bundle import Bundle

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

    def broadcast(self, make: Callable[[], Bundle]) -> Bundle:
        """What the main process makes. It travels as JSON and plain arrays, so receiving it runs no code."""
        if self.size == 1:
            return make()
        if not self.is_main:
            return _receive()
        _send(bundle := make())
        return bundle

    def tasks(self) -> Iterator[Bundle]:
        """For the other processes: what the main one broadcasts, until it ends with an empty bundle."""
        while (task := _receive()).values:
            yield task

    def data_parallel(self, network: _Network) -> _Network:
        """Calling the result averages gradients over all processes. It starts from the main one's weights."""
        if self.size == 1:
            return network
        return cast(
            _Network, DistributedDataParallel(network, broadcast_buffers=False, find_unused_parameters=True)
        )

    def mean(self, tensor: Tensor) -> Tensor:
        """Over all processes, in place."""
        if self.size > 1:
            dist.all_reduce(tensor.div_(self.size))
        return tensor


SINGLE_PROCESS = Distributed()


@contextmanager
def init_distributed(device: torch.device) -> Iterator[Distributed]:
    """Join the other processes, if torchrun started any."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "TORCHELASTIC_RUN_ID" not in os.environ:
        yield SINGLE_PROCESS
        return
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_TIMEOUT)
    try:
        distributed = Distributed(dist.get_rank(), dist.get_world_size())
        yield distributed
        if distributed.is_main:
            distributed.broadcast(Bundle)
    finally:
        dist.destroy_process_group()


def _send(bundle: Bundle) -> None:
    layout = {name: (array.dtype.str, array.shape) for name, array in bundle.arrays.items()}
    header = np.frombuffer(json.dumps([bundle.values, layout]).encode(), np.uint8)
    for array in (np.array(len(header), np.int64), header, *bundle.arrays.values()):
        _exchange(np.array(array, order="C"))


def _receive() -> Bundle:
    length = int(_exchange(np.zeros((), np.int64)))
    values, layout = json.loads(_exchange(np.empty(length, np.uint8)).tobytes())
    return Bundle({name: _exchange(np.empty(shape, kind)) for name, (kind, shape) in layout.items()}, values)


def _exchange(array: NDArray[Any]) -> NDArray[Any]:
    """Fill the array from the main process's. NumPy refuses to view objects as bytes, so none can come."""
    here = torch.from_numpy(array.reshape(-1).view(np.uint8))
    there = here.cuda() if dist.get_backend() == "nccl" else here
    dist.broadcast(there, 0)
    here.copy_(there)
    return array
