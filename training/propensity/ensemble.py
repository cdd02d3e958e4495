"""The default recipe: an ensemble of wide networks, trained with the cluster mask."""

import copy
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from app.arrays import Floats, Ints
from app.propensity.model import Model
from app.propensity.network import Network
from training.propensity.assembly import assemble, cluster_of
from training.propensity.calibration import calibrate
from training.propensity.clusters import segments
from training.propensity.config import Mask, PropensityConfig
from training.propensity.curves import Watch
from training.propensity.descent import Descent, Pace
from training.propensity.encoding import Encoded, encode, inputs_a_column
from training.propensity.examples import Examples, sample
from training.propensity.masks import Masks
from training.propensity.relevance import relevance
from training.run import Run

_OUTCOMES_A_PIECE = 90
_FEWEST_PIECES = 4
_OUTCOMES_FOR_BREAKS = 2_000  # with fewer, knots that follow the label overfit
_ROOM_FOR_BREAKS = 60
_SMALL_SHOP = 3_000
_JUDGED = 40_000  # examples that tell when to stop
_PATIENCE = 200  # steps, or half as many again as the best result took


class _Best(NamedTuple):
    loss: float
    step: int
    network: Network


def fit_ensembles(
    examples: Examples,
    config: PropensityConfig,
    kinds: Sequence[Mask],
    run: Run,
    stage: str,
    watch: Watch | None = None,
) -> list[Model]:
    """A model for each kind of mask, alike in all else. Member m of each leaves out fold m."""
    # A shopper's snapshots are much alike, so the evidence is counted in groups.
    groups = len(np.unique(examples.groups))
    encoded = _encode(examples, groups, config)
    size = min(config.members, max(groups, 2))
    folds = examples.folds(size, run.rng("folds"))
    strengths = relevance(encoded, examples, folds, size)
    centres = segments(encoded, examples, strengths.mean(0), config.clusters, run.rng("segments"))

    pace = _pace(examples, groups, config)
    most = config.history_steps if examples.from_history else config.table_steps
    taught = np.tile(folds != np.arange(size)[:, None], (len(kinds), 1))
    scales = np.tile(_scales(encoded, strengths), (len(kinds), 1))
    with run.seeded("propensity"):
        descent = Descent(encoded, examples, [config.width] * config.depth, size * len(kinds), run.device)
        descent.start(size, 0.5, 0.0)
        masks = Masks(
            [kind for kind in kinds for _ in range(size)],
            cluster_of(encoded, centres).to(run.device),
            len(centres),
            config.width,
            int(config.width * config.shared_units),
        )
        judged = sample(len(examples), _JUDGED, run.rng("judged"))
        best: dict[int, _Best] = {}
        steps = descent.steps(masks, pace, taught, scales)
        for step, average in _averages(descent.network, steps, most, 0.4 if examples.from_history else 0.2):
            run.progress(stage, step, most)
            networks = average.split(size)
            for kind, logits in enumerate(_out_of_fold(descent, average, folds, judged, size)):
                loss = calibrate(logits, examples.labels[judged], examples.periods[judged]).loss
                if kind not in best or loss < best[kind].loss:
                    best[kind] = _Best(loss, step, networks[kind])
            if watch:
                watch(step, encoded, networks)
            if all(step - found.step >= max(_PATIENCE, found.step // 2) for found in best.values()):
                break
    run.progress(stage, most, most)
    everyone = np.arange(len(examples))
    return [
        assemble(
            examples, encoded, centres, network, _out_of_fold(descent, network, folds, everyone, size)[0]
        )
        for _, _, network in best.values()
    ]


def _encode(examples: Examples, groups: int, config: PropensityConfig) -> Encoded:
    """As finely as the evidence allows, and more coarsely in a very wide table."""
    outcomes, room = examples.rarer * groups // len(examples), inputs_a_column(len(examples.columns))
    pieces = max(_FEWEST_PIECES, min(outcomes // _OUTCOMES_A_PIECE, room))
    breaks = not examples.from_history and outcomes >= _OUTCOMES_FOR_BREAKS and room >= _ROOM_FOR_BREAKS
    return encode(examples, min(pieces, config.pieces), breaks)


def _pace(examples: Examples, groups: int, config: PropensityConfig) -> Pace:
    """A table may hold columns that mean nothing. Each of history's features tells a little."""
    batch_size = int(np.clip(len(examples) // 100, config.batch_size, 2 * config.batch_size))
    if examples.from_history:
        decay = config.history_decay * min(1, _SMALL_SHOP / groups)
        return Pace(batch_size, config.history_learning_rate, weight_decay=decay)
    return Pace(batch_size, config.table_learning_rate, sparsity=config.table_sparsity / groups)


def _scales(encoded: Encoded, strengths: Floats) -> Floats:
    """(members, inputs). Like a tree, a member attends first to the columns that say the most.

    A number that is cut into many ramps gets no more say for that.
    """
    column, rising = encoded.ramps.column.numpy(), encoded.rising
    pieces = np.bincount(column, rising)[column]
    return np.asarray(2 * strengths[:, column] / np.where(rising, np.sqrt(np.maximum(pieces / 4, 1)), 1))


def _averages(
    network: Network, steps: Iterator[int], most: int, share: float
) -> Iterator[tuple[int, Network]]:
    """A running mean of the weights over about the last `share` of the steps, at ever longer intervals."""
    average = copy.deepcopy(network).requires_grad_(False)
    pairs = list(zip(average.parameters(), network.parameters(), strict=True))
    due = 5
    for step in steps:
        for mean, weights in pairs:
            mean.lerp_(weights.detach(), min(1, 1 / (share * step)))
        if step >= min(due, most):
            yield step, average
            due = step + max(5, step // 5)
        if step == most:
            return


def _out_of_fold(descent: Descent, network: Network, folds: Ints, chosen: Ints, size: int) -> Floats:
    """(kinds, chosen examples), each by the member that never saw it."""
    logits = np.empty((len(network.biases[0]) // size, len(chosen)))
    for fold in np.unique(folds[chosen]):
        own = folds[chosen] == fold
        logits[:, own] = descent.logits(network, chosen[own], slice(fold, None, size))
    return logits
