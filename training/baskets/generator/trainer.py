"""Fits the sequential generator, stopping on held-out likelihood."""

import copy
from collections.abc import Callable
from dataclasses import asdict
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from app.artifacts.bundle import Bundle
from app.baskets.generator.network import BasketContext, BasketNetwork, Lines
from app.baskets.generator.sequential import NO_DAY, Conditions, SeasonKnots, SequentialGenerator
from app.core.arrays import Ints
from app.core.baskets import Baskets, TrainingData
from app.core.clock import Clock
from training.baskets.config import GeneratorConfig
from training.baskets.corruption import Corrupter
from training.baskets.generator.fidelity import FidelityEvaluator, summarize
from training.baskets.generator.initialisation import starting_network
from training.run import Run, TrainedModel

_MAX_HELD_OUT = 4_000
_MAX_SEASONS = 26
_CHECK_EVERY = 40
_AVERAGE_EVERY = 4
_PATIENCE = 3
_PLACES_A_STEP = 8_192
_PRIORS = {"token_vectors": 10, "item_vectors": 30, "place_vectors": 100}
"""Penalties in the loss itself, which hold a rare item's vector near zero and let a common one's go."""


class Corrupted(NamedTuple):
    contexts: BasketContext
    shown: Lines
    removed: Lines
    weights: Tensor  # per removed item; they sum to one


def context_table(purchases: Baskets) -> Ints:
    """[purchases, 3]: size, store and day."""
    day = np.where(np.isfinite(purchases.day), np.floor(purchases.day), NO_DAY)
    return np.column_stack([purchases.sizes, purchases.store, day]).astype(np.int32)


class Examples:
    def __init__(self, purchases: Baskets, knots: SeasonKnots, device: torch.device) -> None:
        self._contexts = knots.contexts(context_table(purchases), device)
        # The network is told the size, so leaning on large baskets moves its effort and biases nothing.
        self._corrupter = Corrupter(purchases, np.sqrt(purchases.sizes), device)

    def draw(self, count: int) -> Corrupted:
        drawn = self._corrupter.draw(count)
        lines = Lines(drawn.rows, drawn.items, drawn.sizes)
        shown = lines.take(~drawn.hidden)
        removed = lines.take(drawn.hidden)
        weights = removed.counts[removed.rows].rsqrt()
        return Corrupted(self._contexts.take(drawn.baskets), shown, removed, weights / weights.sum())


def train_generator(sales: TrainingData, config: GeneratorConfig, run: Run) -> TrainedModel:
    purchases = sales.baskets.purchases()
    test, train = _split(purchases, run)
    knots, _ = _season_knots(purchases)
    network, curve = fit_network(sales, config, run)
    contexts, counts = np.unique(context_table(purchases), axis=0, return_counts=True)
    weights = Bundle.of(network, **asdict(network.shape))
    first_day, days_a_season, (edges, skipped, _) = knots
    bundle = Bundle(
        {"occasions": contexts, "counts": counts, "edges": edges, "skipped": skipped},
        {"first_day": first_day, "days_a_season": days_a_season},
        {"network": weights},
    )

    run.progress("Judging synthetic baskets", 0, 0)
    rng = run.rng("generator report")
    sample = SequentialGenerator(bundle).on(run.device).sampler(Conditions(), rng)
    evaluator = FidelityEvaluator(train.matrix(len(sales.items)), test.matrix(len(sales.items)), rng)
    metrics = evaluator.report(sample)
    return TrainedModel(bundle, metrics | {"learning_curve": curve}, summarize(metrics))


def fit_network(
    sales: TrainingData, config: GeneratorConfig, run: Run
) -> tuple[BasketNetwork, list[dict[str, float]]]:
    """The part that every process of a distributed training runs, each on its share of the baskets."""
    purchases = sales.baskets.purchases()
    distributed = run.distributed
    test, train = _split(purchases, run)
    knots, seasons = _season_knots(purchases)
    with run.seeded(f"generator {distributed.rank}"):
        run.progress("Grouping items", 0, 0)
        network = distributed.broadcast(lambda: starting_network(sales, train, seasons, config, run))
        network.to(run.device)
        optimiser = _optimiser(network, len(train.items), config)
        batch_size = -(-min(config.batch_size, max(128, len(train) // 6)) // distributed.size)
        own = Examples(train.take(distributed.shard(len(train))), knots, run.device)
        checked = Examples(test, knots, run.device)
        checks = [checked.draw(min(1_024, 4 * len(test))) for _ in range(6)]
        return _fit(network, optimiser, lambda: own.draw(batch_size), checks, config.max_steps, run)


def _split(purchases: Baskets, run: Run) -> tuple[Baskets, Baskets]:
    order = run.rng("generator holdout").permutation(len(purchases))
    count = min(len(order) // 10, _MAX_HELD_OUT)
    return purchases.take(order[:count]), purchases.take(order[count:])


def _season_knots(purchases: Baskets) -> tuple[SeasonKnots, int]:
    clock = Clock.of(purchases.day)
    days = clock.at(np.floor(purchases.day[np.isfinite(purchases.day)]))
    first, span = (int(days.min()), float(np.ptp(days))) if len(days) else (0, 0.0)
    days_a_season = max(7.0, span / (_MAX_SEASONS - 1))
    return SeasonKnots(first, days_a_season, clock), int(np.ceil(span / days_a_season - 1e-9)) + 1


def _fit(
    network: BasketNetwork,
    optimiser: torch.optim.Optimizer,
    draw: Callable[[], Corrupted],
    checks: list[Corrupted],
    steps: int,
    run: Run,
) -> tuple[BasketNetwork, list[dict[str, float]]]:
    """Returns the running average of the weights at its best, which is smoother than any one step's."""
    average = copy.deepcopy(network).eval().requires_grad_(False)
    best = copy.deepcopy(average)
    learner = run.distributed.data_parallel(network)

    def check(step: int) -> dict[str, float]:
        loss = run.distributed.broadcast(
            lambda: float(np.mean([float(_loss(average, one)) for one in checks]))
        )
        return {"step": step, "held_out_loss": loss}

    curve = [check(0)]
    for step in range(1, steps + 1):
        run.progress("Fitting the generator", step, steps)
        batch = draw()
        optimiser.zero_grad()
        with run.autocast():
            loss = _loss(learner, batch, _thinned(network, batch))
        loss.backward()
        optimiser.step()
        if step % _AVERAGE_EVERY == 0:
            share = min(1, 10 * _AVERAGE_EVERY / step)  # the average spans about the last tenth of the steps
            for mean, weight in zip(average.parameters(), network.parameters(), strict=True):
                mean.lerp_(weight.detach(), share)
        if step % _CHECK_EVERY == 0 or step == steps:
            curve.append(check(step))
            since_best = len(curve) - 1 - int(np.nanargmin([point["held_out_loss"] for point in curve]))
            if not since_best:
                best.load_state_dict(average.state_dict())
            if since_best >= _PATIENCE:
                break
    return best, [point for point in curve if np.isfinite(point["held_out_loss"])]


def _optimiser(network: BasketNetwork, lines: int, config: GeneratorConfig) -> torch.optim.Optimizer:
    groups = []
    for name, weight in network.named_parameters():
        if name in _PRIORS:
            groups.append({"params": [weight], "weight_decay": _PRIORS[name] / lines})
        else:
            decay = 0 if "bias" in name or weight.dim() == 1 else config.weight_decay
            groups.append({"params": [weight], "weight_decay": decay, "decoupled_weight_decay": True})
    return torch.optim.Adam(groups, config.learning_rate, betas=(0.9, 0.99), fused=True)


def _loss(network: BasketNetwork, batch: Corrupted, within: Tensor | None = None) -> Tensor:
    chances: Tensor = network(batch.contexts, batch.shown, batch.removed, within)
    return -(chances * batch.weights).sum()


def _thinned(network: BasketNetwork, batch: Corrupted) -> Tensor:
    """Busy groups learn from a weighted sample of their items, since the longest queue sets a step's cost."""
    tokens = network.token_of[batch.removed.items]
    room = max(16, _PLACES_A_STEP // max(1, network.shape.groups))
    chance = (room / torch.bincount(tokens)[tokens]).clamp(max=1)
    return (torch.rand_like(chance) < chance) / chance
