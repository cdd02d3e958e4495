"""What every trainer is given and gives back."""

import zlib
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

import numpy as np
import torch

from app.artifacts.bundle import Bundle
from app.core.devices import CPU, upload
from app.core.progress import Progress, no_progress
from training.distributed import SINGLE_PROCESS, Distributed

_Batch = TypeVar("_Batch")
_LOADERS = 8
"""Threads that make batches ahead of a GPU."""


@dataclass(frozen=True)
class Run:
    seed: int = 0
    device: torch.device = CPU
    progress: Progress = no_progress
    distributed: Distributed = SINGLE_PROCESS

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream of its own for each purpose, so that one stage's draws never shift another's."""
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode())])

    @contextmanager
    def seeded(self, purpose: str) -> Iterator[None]:
        """Seed torch's initialisers and dropout, which take no generator, and restore its state after."""
        with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
            torch.manual_seed(int(self.rng(purpose).integers(2**63)))
            yield

    def batches(
        self, purpose: str, count: int, make: Callable[[torch.Generator], _Batch]
    ) -> Iterator[_Batch]:
        """Made on the CPU, each with a random stream of its own, and handed over on the device.

        A GPU would have to be waited for wherever a shape depends on the data, so `make` does all such work.
        """
        rng = self.rng(purpose)
        streams = (torch.Generator().manual_seed(int(rng.integers(2**63))) for _ in range(count))
        if self.device.type == "cpu":
            yield from map(make, streams)
            return
        threads = torch.get_num_threads()
        try:
            with ThreadPoolExecutor(_LOADERS, initializer=torch.set_num_threads, initargs=(1,)) as loaders:
                ahead = deque(loaders.submit(make, stream) for stream in islice(streams, 2 * _LOADERS))
                while ahead:
                    yield upload(ahead.popleft().result(), self.device)
                    ahead.extend(loaders.submit(make, stream) for stream in islice(streams, 1))
        finally:
            torch.set_num_threads(threads)

    def autocast(self) -> AbstractContextManager[object]:
        """Multiply matrices in bfloat16, where the hardware does that several times faster."""
        if self.device.type == "cuda":
            fast = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            fast = self.device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        return torch.autocast(self.device.type, torch.bfloat16) if fast else nullcontext()


@dataclass(frozen=True)
class TrainedModel:
    bundle: Bundle
    metrics: dict[str, Any]
    """Held-out figures beside their baselines, as JSON values. What could not be measured is None."""
    summary: list[str]
    """The result in a few plain sentences, with anything that was left out."""
