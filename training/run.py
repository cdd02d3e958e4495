"""What every trainer is given and gives back."""

import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from app.artifacts.bundle import Bundle
from app.core.progress import Progress, no_progress
from training.distributed import SINGLE_PROCESS, Distributed


@dataclass(frozen=True)
class Run:
    seed: int = 0
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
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
