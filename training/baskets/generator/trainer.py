"""Fits the sequential generator, stopping on held-out likelihood."""

import copy
from collections.abc import Iterable
from dataclasses import asdict
from functools import partial

import numpy as np
import torch
from torch import Tensor

from app.artifacts.bundle import Bundle
from app.baskets.generator.network import BasketNetwork, Shape
from app.baskets.generator.sequential import Conditions, SeasonKnots, SequentialGenerator
from app.core.baskets import Baskets, TrainingData
from app.core.clock import Clock
from training.baskets.config import GeneratorConfig
from training.baskets.generator.examples import Corrupted, Examples, context_table
from training.baskets.generator.fidelity import FidelityEvaluator, summarize
from training.baskets.generator.initialisation import starting_weights
from training.run import Run, TrainedModel

_MAX_HELD_OUT = 4_000
_MAX_SEASONS = 26
_CHECK_EVERY = 40
_AVERAGE_EVERY = 4
_PATIENCE = 3
_PRIORS = {"token_vectors": 10, "item_vectors": 30, "place_vectors": 100}
"""Penalties in the loss itself, which hold a rare item's vector near zero and let a common one's go."""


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
    """The part that every process of a distributed training runs, each on batches of its own."""
    purchases = sales.baskets.purchases()
    distributed = run.distributed
    test, train = _split(purchases, run)
    knots, seasons = _season_knots(purchases)
    run.progress("Grouping items", 0, 0)
    with run.seeded("generator"):
        start = distributed.broadcast(lambda: starting_weights(sales, train, seasons, config, run))
    network = start.fill(BasketNetwork(Shape(**start.values))).train().requires_grad_()
    own, checked = (Examples(part, knots, network.vocabulary) for part in (train, test))
    network.to(run.device)
    batch_size = -(-min(config.batch_size, max(128, len(train) // 6)) // distributed.size)
    purpose = f"generator batches {distributed.rank}"
    batches = run.batches(purpose, config.max_steps, partial(own.draw, batch_size, thinned=True))
    checks = run.batches(
        "generator checks", 6, partial(checked.draw, min(1_024, 4 * len(test)), thinned=False)
    )
    optimiser = _optimiser(network, len(train.items), config)
    return _fit(network, optimiser, batches, list(checks), config.max_steps, run)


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
    batches: Iterable[Corrupted],
    checks: list[Corrupted],
    steps: int,
    run: Run,
) -> tuple[BasketNetwork, list[dict[str, float]]]:
    """Returns the running average of the weights at its best, which is smoother than any one step's."""
    average = copy.deepcopy(network).eval().requires_grad_(False)
    best = copy.deepcopy(average)
    learner = run.distributed.data_parallel(network)

    def check(step: int) -> dict[str, float]:
        loss = run.distributed.mean(torch.stack([_loss(average, one) for one in checks]).mean())
        return {"step": step, "held_out_loss": float(loss)}

    curve = [check(0)]
    for step, batch in enumerate(batches, 1):
        run.progress("Fitting the generator", step, steps)
        optimiser.zero_grad()
        with run.autocast():
            loss = _loss(learner, batch)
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


def _loss(network: BasketNetwork, corrupted: Corrupted) -> Tensor:
    chances: Tensor = network(corrupted.batch)
    return -(chances * corrupted.weights).sum()
