"""One fit of the paper's auto-encoder: Adam on clipped gradients, with optional walkback."""

from collections.abc import Callable, Iterator

import numpy as np
import torch

from app.baskets.paper.network import AutoEncoder
from app.baskets.paper.sampling import ItemSets, corrupt, draw
from app.core.arrays import Floats
from training.baskets.config import PaperBasketsConfig
from training.run import Run

_CURVE_POINTS = 20
_CURVE_BASKETS = 500


def fit(
    baskets: ItemSets,
    item_count: int,
    hidden: int,
    config: PaperBasketsConfig,
    run: Run,
    stage: str,
    callback: Callable[[AutoEncoder, int], None] | None = None,
) -> AutoEncoder:
    """`stage` names the fit in progress reports. `callback` is shown the network at evenly spaced steps."""
    rng = run.rng("paper batches")
    support = baskets.support(item_count)
    with run.seeded("paper weights"):
        network = AutoEncoder.untrained(support, hidden).to(run.device)
    optimizer = torch.optim.Adam(network.parameters(), config.learning_rate, fused=True)
    checkpoints = set(np.linspace(1, config.steps, _CURVE_POINTS).round().astype(int).tolist())
    for step in range(config.steps):
        whole = baskets.take(rng.integers(len(baskets), size=config.batch_size))
        optimizer.zero_grad()
        for shown in inputs(network, whole, support, config.walkback, rng):
            (network.loss(shown, whole) / (1 + config.walkback)).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), config.clip_at(step))
        optimizer.step()
        run.progress(stage, step + 1, config.steps)
        if callback and step + 1 in checkpoints:
            callback(network, step + 1)
    return network


def inputs(
    network: AutoEncoder, whole: ItemSets, support: Floats, walkback: int, rng: np.random.Generator
) -> Iterator[ItemSets]:
    """What the network must restore `whole` from: its corruption, then where the chain wanders from there."""
    shown = corrupt(whole, support, rng)
    yield shown
    for _ in range(walkback):
        shown = corrupt(draw(network.chances(shown), rng), support, rng)
        yield shown


class LearningCurve:
    """Watches a fit, recording the loss on training and held-out baskets that never change."""

    def __init__(self, training: ItemSets, held_out: ItemSets, item_count: int, run: Run) -> None:
        rng = run.rng("paper curve")
        support = training.support(item_count)
        self._samples = {}
        for name, baskets in (("training_loss", training), ("held_out_loss", held_out)):
            whole = baskets.take(rng.permutation(len(baskets))[:_CURVE_BASKETS])
            self._samples[name] = corrupt(whole, support, rng), whole
        self.points: list[dict[str, float]] = []

    @torch.no_grad()
    def __call__(self, network: AutoEncoder, step: int) -> None:
        losses = {name: network.loss(*sample).item() for name, sample in self._samples.items()}
        self.points.append({"step": step, **losses})
