"""The cluster paper's recipe: a tiny network whose units each belong to a cluster."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from app.propensity.model import Model
from training.propensity.assembly import assemble, cluster_of
from training.propensity.clusters import paper_clusters
from training.propensity.config import Mask, PaperPropensityConfig
from training.propensity.curves import Watch
from training.propensity.descent import Descent, Pace
from training.propensity.encoding import encode
from training.propensity.examples import Examples
from training.propensity.masks import Masks
from training.run import Run

_WATCHES = 25


def fit_paper(
    examples: Examples,
    config: PaperPropensityConfig,
    kinds: Sequence[Mask],
    run: Run,
    stage: str,
    watch: Watch | None = None,
    trials: int = 1,
) -> list[Model]:
    """For each kind of mask in turn, a model per trial. A trial's models start from the same weights."""
    units = config.hidden[0]
    encoded = encode(examples, 1)
    method = config.clustering or ("complete-linkage" if units == 3 else "k-means")
    centres = paper_clusters(encoded, units, method, run.rng("clusters"))
    members = [kind for kind in kinds for _ in range(trials)]
    batch_size = -(-len(examples) // config.batches)
    steps = config.epochs * -(-len(examples) // batch_size)
    with run.seeded("propensity"):
        descent = Descent(encoded, examples, config.hidden, len(members), run.device)
        descent.start(trials, 1.0, 0.1)
        masks = Masks(
            members, cluster_of(encoded, centres).to(run.device), len(centres), units, 0, config.keep
        )
        pace = Pace(batch_size, config.learning_rate, layer=config.layer)
        for step in islice(descent.steps(masks, pace), steps):
            run.progress(stage, step, steps)
            if watch and step % max(1, steps // _WATCHES) == 0:
                watch(step, encoded, descent.network.split(1))
    logits = descent.logits(descent.network, np.arange(len(examples)))
    return [
        assemble(examples, encoded, centres, network, own)
        for network, own in zip(descent.network.split(1), logits, strict=True)
    ]
