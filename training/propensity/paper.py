"""The cluster paper's recipe: a tiny network whose units each belong to a cluster."""

from itertools import islice

import numpy as np

from app.propensity.model import Model
from training.propensity.assembly import assemble, cluster_of
from training.propensity.clusters import paper_clusters
from training.propensity.config import Mask, PaperPropensityConfig
from training.propensity.curves import Callback
from training.propensity.encoding import encode
from training.propensity.examples import Examples
from training.propensity.loop import Hyperparameters, TrainingLoop
from training.propensity.masks import Masks
from training.run import Run

_CALLBACKS = 25


def fit_paper(
    examples: Examples,
    config: PaperPropensityConfig,
    mask: Mask,
    run: Run,
    stage: str,
    callback: Callback | None = None,
    trials: int = 1,
) -> list[Model]:
    """A model per trial. With one seed, every kind of mask starts from the same weights."""
    units = config.hidden[0]
    encoded = encode(examples, 1)
    method = config.clustering or ("complete-linkage" if units == 3 else "k-means")
    centres = paper_clusters(encoded, units, method, run.rng("clusters"))
    batch_size = -(-len(examples) // config.batches)
    steps = config.epochs * -(-len(examples) // batch_size)
    with run.seeded("propensity"):
        loop = TrainingLoop(encoded, examples, config.hidden, trials, run.device)
        loop.initialise(1.0, 0.1)
        clusters = cluster_of(encoded, centres).to(run.device)
        masks = Masks(mask, clusters, len(centres), units, 0, config.keep)
        settings = Hyperparameters(batch_size, config.learning_rate, layer=config.layer)
        for step in islice(loop.steps(masks, settings), steps):
            run.progress(stage, step, steps)
            if callback and step % max(1, steps // _CALLBACKS) == 0:
                callback(step, encoded, loop.network)
    logits = loop.logits(loop.network, np.arange(len(examples)))
    return [
        assemble(examples, encoded, centres, network, own)
        for network, own in zip(loop.network.split(), logits, strict=True)
    ]
