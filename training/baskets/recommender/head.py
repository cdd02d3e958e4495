"""Fits the head with a cross-entropy loss, which is what makes its output a probability."""

import numpy as np
import torch
from torch.nn import functional

from app.artifacts.bundle import Bundle
from app.baskets.recommender.network import Head
from app.baskets.recommender.signals import ANONYMOUS
from training.baskets.recommender.examples import Examples
from training.run import Run

X = dict(batch=2048, lr=0.005, wd=0.1, epochs=4, q=0.1)


def fit_head(examples: Examples, width: int, run: Run) -> Bundle:
    rng = run.rng("head")
    with run.seeded("head"):
        head = Head(width)
    torch.nn.init.zeros_(head.last.weight)
    torch.nn.init.zeros_(head.last.bias)
    count = len(examples.bought)
    sample = rng.permutation(count)[:50_000]
    _set_ranges(head, examples.signals[sample], examples.known[sample])
    head.to(run.device)
    signals, known, bought, weights = (torch.from_numpy(column).to(run.device) for column in examples)
    weights = weights / weights.mean()
    steps = int(X["epochs"] * count / X["batch"]) + 1
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=X["wd"], fused=True)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = X["lr"] * min((step + 1) / 10, 1 - step / steps)
        rows = torch.from_numpy(rng.integers(count, size=X["batch"])).to(run.device)
        logits = head(signals.index_select(0, rows), known[rows])
        optimiser.zero_grad()
        functional.binary_cross_entropy_with_logits(logits, bought[rows].float(), weights[rows]).backward()
        optimiser.step()
        run.progress("Fitting the head", step + 1, steps)
    return Bundle.of(head, width=width)


def _set_ranges(head: Head, signals, known) -> None:
    for column in range(signals.shape[1]):
        values = signals[:, column] if column < len(ANONYMOUS) else signals[known, column]
        if not values.any():
            head.scale[column] = 0
            continue
        floor = np.quantile(values[values > 0], X["q"])
        logs = np.log(values + floor)
        head.floor[column], head.ceiling[column] = float(floor), float(values.max())
        head.centre[column], head.scale[column] = float(logs.mean()), float(1 / max(logs.std(), 0.1))
