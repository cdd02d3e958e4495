"""The training loop that the recommender's networks share."""

from collections.abc import Iterator

import torch

from training.run import Run


def training_loop(network: torch.nn.Module, steps: int, rate: float, stage: str, run: Run) -> Iterator[float]:
    """Take an AdamW step after each turn, in which the caller calls `backward`.

    Yields the share of `rate` in force: it rises quickly, then falls to nothing.
    """
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    for step in range(steps):
        lr_scale = min((step + 1) / 15, 1 - step / steps)
        optimiser.param_groups[0]["lr"] = rate * lr_scale
        optimiser.zero_grad()
        yield lr_scale
        optimiser.step()
        run.progress(stage, step + 1, steps)
