"""Fits the head. Cross-entropy makes its output a probability, and a listwise term sharpens the order."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from app.artifacts.bundle import Bundle
from app.baskets.recommender.network import Head
from training.baskets.recommender.examples import Examples
from training.run import Run

X = dict(batch=32, lr=0.005, wd=0.1, epochs=3, q=0.1, al=0.3, noise=0)


def fit_head(examples: Sequence[Examples], width: int, run: Run) -> Bundle:
    rng = run.rng("head")
    with run.seeded("head"):
        head = Head(width)
    torch.nn.init.zeros_(head.last.weight)
    torch.nn.init.zeros_(head.last.bias)
    widths = sorted({part.signals.shape[2] for part in examples})
    groups = [Examples(*map(torch.cat, zip(*[p for p in examples if p.signals.shape[2] == w]))) for w in widths]
    _set_ranges(head, groups, rng)
    head.to(run.device)
    count = sum(len(g.gains) for g in groups)
    steps = int(X["epochs"] * count / X["batch"]) + 1
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=X["wd"], fused=True)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = X["lr"] * min((step + 1) / 10, 1 - step / steps)
        optimiser.zero_grad()
        for group in groups:
            rows = torch.from_numpy(rng.integers(len(group.gains), size=-(-X["batch"] * len(group.gains) // count)))
            _loss(head, Examples(*(column.index_select(0, rows).to(run.device) for column in group))).backward()
        optimiser.step()
        run.progress("Fitting the head", step + 1, steps)
    return Bundle.of(head, width=width)


def _loss(head: Head, batch: Examples) -> Tensor:
    logits, bought = head(batch.signals.float().flatten(0, 1)).view(batch.bought.shape), batch.bought.float()
    entropy = functional.binary_cross_entropy_with_logits(logits, bought, batch.weights, reduction="sum")
    listwise = -(logits.masked_fill(batch.weights == 0, -1e4).log_softmax(1) * bought).sum(1) @ batch.gains
    return X["al"] * entropy + listwise


def _set_ranges(head: Head, groups, rng) -> None:
    samples = []
    for g in groups:
        rows = torch.from_numpy(rng.permutation(len(g.gains))[:1500])
        samples.append(g.signals[rows][:, ::3][g.weights[rows][:, ::3] > 0].float().numpy())
    head.scale.zero_()
    for column in range(samples[-1].shape[1]):
        values = np.concatenate([s[:, column] for s in samples if s.shape[1] > column])
        if not values.any():
            continue
        floor = np.quantile(values[values > 0], X["q"])
        logs = np.log(values + floor)
        head.floor[column], head.ceiling[column] = float(floor), float(values.max())
        head.centre[column], head.scale[column] = float(logs.mean()), float(1 / max(logs.std(), 0.1))
