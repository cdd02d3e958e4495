"""The default recipe: an ensemble of wide networks, trained with the cluster mask."""

import copy
from collections.abc import Iterator

import numpy as np
import torch

from app.core.arrays import Floats, Ints, chunks
from app.propensity.model import Model
from app.propensity.network import Network
from training.propensity.assembly import assemble, cluster_of
from training.propensity.calibration import calibrate
from training.propensity.clusters import segments
from training.propensity.config import Mask, PropensityConfig
from training.propensity.curves import Callback
from training.propensity.encoding import Encoded, encode, inputs_per_column
from training.propensity.examples import Examples, sample
from training.propensity.loop import Hyperparameters, TrainingLoop
from training.propensity.masks import Masks
from training.run import Run

_OUTCOMES_A_PIECE = 90
_MIN_PIECES = 4
_OUTCOMES_FOR_BREAKS = 2_000  # with fewer, knots that follow the label overfit
_ROOM_FOR_BREAKS = 60
_SMALL_SHOP = 3_000
_VALIDATION_ROWS = 40_000  # examples that tell when to stop
_PATIENCE = 200  # steps, or half as many again as the best result took
_FLOOR = 0.03


def fit_ensemble(
    examples: Examples,
    config: PropensityConfig,
    mask: Mask,
    run: Run,
    stage: str,
    callback: Callback | None = None,
) -> Model:
    """Member m leaves out fold m. With one seed, every kind of mask starts from the same weights."""
    # A shopper's snapshots are much alike, so the amount of data is counted in groups.
    groups = len(np.unique(examples.groups))
    encoded = _encode(examples, groups, config)
    size = min(config.members, max(groups, 2))
    folds = examples.folds(size, run.rng("folds"))
    strengths = relevance(encoded, examples, folds, size)
    centres = segments(encoded, examples, strengths.mean(0), config.clusters, run.rng("segments"))
    settings = _hyperparameters(examples, groups, config)
    max_steps = config.history_steps if examples.from_history else config.table_steps
    with run.seeded("propensity"):
        loop = TrainingLoop(encoded, examples, [config.width] * config.depth, size, run.device)
        loop.initialise(0.5, 0.0)
        clusters = cluster_of(encoded, centres).to(run.device)
        shared = int(config.width * config.shared_units)
        masks = Masks(mask, clusters, len(centres), config.width, shared)
        validated = sample(len(examples), _VALIDATION_ROWS, run.rng("judged"))
        best, best_loss, best_step = None, np.inf, 0
        steps = loop.steps(masks, settings, folds != np.arange(size)[:, None], _scales(encoded, strengths))
        for step, average in _averages(loop.network, steps, max_steps, 0.4 if examples.from_history else 0.2):
            run.progress(stage, step, max_steps)
            if average is None:
                continue
            logits = _out_of_fold(loop, average, folds, validated)
            loss = calibrate(logits, examples.labels[validated], examples.periods[validated]).loss
            if best is None or loss < best_loss:
                best, best_loss, best_step = copy.deepcopy(average), loss, step
            if callback:
                callback(step, encoded, average)
            if step - best_step >= max(_PATIENCE, best_step // 2):
                break
    run.progress(stage, max_steps, max_steps)
    assert best is not None
    return assemble(
        examples, encoded, centres, best, _out_of_fold(loop, best, folds, np.arange(len(examples)))
    )


def _encode(examples: Examples, groups: int, config: PropensityConfig) -> Encoded:
    """As finely as the data allows, and more coarsely in a very wide table."""
    outcomes, room = (
        examples.minority_count * groups // len(examples),
        inputs_per_column(len(examples.columns)),
    )
    pieces = max(_MIN_PIECES, min(outcomes // _OUTCOMES_A_PIECE, room))
    breaks = not examples.from_history and outcomes >= _OUTCOMES_FOR_BREAKS and room >= _ROOM_FOR_BREAKS
    return encode(examples, min(pieces, config.pieces), breaks)


def _hyperparameters(examples: Examples, groups: int, config: PropensityConfig) -> Hyperparameters:
    """A table may hold columns that mean nothing. Each of history's features tells a little."""
    batch_size = int(np.clip(len(examples) // 100, config.batch_size, 2 * config.batch_size))
    if examples.from_history:
        decay = config.history_decay * min(1, _SMALL_SHOP / groups)
        return Hyperparameters(batch_size, config.history_learning_rate, weight_decay=decay)
    return Hyperparameters(batch_size, config.table_learning_rate, sparsity=config.table_sparsity / groups)


def relevance(encoded: Encoded, examples: Examples, folds: Ints, count: int) -> Floats:
    """(folds, columns): a column's strongest correlation with the label, as a share of the best column's.

    Row f is measured without fold f. Else a column that fits by luck would look good on that fold too.
    """
    rates = np.bincount(examples.periods, examples.labels) / np.bincount(examples.periods).clip(1)
    residuals = torch.tensor(examples.labels - rates[examples.periods], dtype=torch.float32)[:, None]
    used = torch.tensor(folds[:, None] != np.arange(count), dtype=torch.float32)  # (examples, folds)
    sums, squares, products = torch.zeros(3, len(encoded.piecewise.column), count)
    for chunk in chunks(len(examples)):
        inputs = encoded.piecewise(encoded.positions[chunk])
        sums += inputs @ used[chunk]
        squares += inputs.square() @ used[chunk]
        products += inputs @ (used[chunk] * residuals[chunk])
    rows = used.sum(0).clamp(min=1)
    means = sums / rows
    covariance = (products - means * (used * residuals).sum(0)) / rows
    correlation = covariance.abs() / ((squares / rows - means.square()).clamp(min=0).sqrt() + 1e-3)
    strength = np.zeros((len(examples.columns), count), np.float32)
    np.maximum.at(strength, encoded.piecewise.column.numpy(), correlation.numpy())
    return np.asarray(np.maximum((strength + 1e-9) / (strength.max(0) + 1e-9), _FLOOR).T)


def _scales(encoded: Encoded, strengths: Floats) -> Floats:
    """(members, inputs). Like a tree, a member attends first to the columns that say the most.

    A number that is cut into many ramps gets no more say for that.
    """
    column = encoded.piecewise.column.numpy()
    rising = encoded.rising
    pieces = np.bincount(column, rising)[column]
    return np.asarray(2 * strengths[:, column] / np.where(rising, np.sqrt(np.maximum(pieces / 4, 1)), 1))


def _averages(
    network: Network, steps: Iterator[int], max_steps: int, share: float
) -> Iterator[tuple[int, Network | None]]:
    """A running mean of the weights over about the last `share` of the steps, when a check is due."""
    average = copy.deepcopy(network).requires_grad_(False)
    pairs = list(zip(average.parameters(), network.parameters(), strict=True))
    due = 5
    for step in steps:
        for mean, weights in pairs:
            mean.lerp_(weights.detach(), min(1, 1 / (share * step)))
        is_due = step >= min(due, max_steps)
        yield step, average if is_due else None
        if is_due:
            due = step + max(5, step // 5)
        if step == max_steps:
            return


def _out_of_fold(loop: TrainingLoop, network: Network, folds: Ints, chosen: Ints) -> Floats:
    """The logit of each chosen example, by the member that never saw it."""
    logits = np.empty(len(chosen))
    for fold in np.unique(folds[chosen]):
        own = folds[chosen] == fold
        logits[own] = loop.logits(network, chosen[own], slice(fold, fold + 1))[0]
    return logits
