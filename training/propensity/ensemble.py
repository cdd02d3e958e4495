"""The default recipe: an ensemble of wide networks, trained with the cluster mask."""

import copy
from collections.abc import Sequence

import numpy as np
import torch

from app.propensity.model import Model
from training.propensity.assembly import assemble, cluster_of
from training.propensity.clusters import segments
from training.propensity.config import Mask, PropensityConfig
from training.propensity.descent import Descent, Pace
from training.propensity.encoding import encode
from training.propensity.examples import Examples
from training.propensity.masks import Masks
from training.run import Run


def fit_ensembles(
    examples: Examples, config: PropensityConfig, kinds: Sequence[Mask], run: Run, stage: str
) -> list[Model]:
    """A model for each kind of mask, alike in all else."""
    encoded = encode(examples, max(2, min(config.pieces, examples.rarer // 20)))
    centres = segments(encoded, examples, config.clusters, run.rng("segments"))
    folds = examples.folds(config.members, run.rng("folds"))
    size = config.members
    with run.seeded("propensity"):
        descent = Descent(encoded, examples, [config.width] * config.depth, size * len(kinds), run.device)
        descent.start(size, 0.5, 0.0)
        clusters = cluster_of(encoded, centres).to(run.device)
        shared = int(config.width * config.shared_units)
        masks = Masks(
            [kind for kind in kinds for _ in range(size)], clusters, len(centres), config.width, shared, None
        )
        pace = Pace(config.batch_size, config.learning_rate, config.weight_decay)
        average = copy.deepcopy(descent.network).requires_grad_(False)
        best = [(np.inf, 0, average, np.empty(0))] * len(kinds)
        for step in descent.steps(masks, pace, folds, np.tile(np.arange(size), len(kinds))):
            with torch.no_grad():
                for mean, now in zip(average.parameters(), descent.network.parameters(), strict=True):
                    mean.lerp_(now, min(1, 5 / step))
            if step % 50 and step < config.max_steps:
                continue
            run.progress(stage, step, config.max_steps)
            logits = np.empty((len(kinds), len(examples)))
            for fold in range(size):
                chosen = np.flatnonzero(folds == fold)
                logits[:, chosen] = descent.logits(average, chosen, slice(fold, None, size))
            for index, own in enumerate(logits):
                fitted = own + descent.levels[index * size].detach().cpu().numpy()[examples.periods]
                loss = float((np.logaddexp(0, fitted) - examples.labels * fitted).mean())
                if loss < best[index][0]:
                    best[index] = (loss, step, average.only(slice(index * size, (index + 1) * size)), own)
            if step >= config.max_steps or step - max(found[1] for found in best) >= 150:
                break
    run.progress(stage, config.max_steps, config.max_steps)
    return [assemble(examples, encoded, centres, network, logits) for _, _, network, logits in best]
