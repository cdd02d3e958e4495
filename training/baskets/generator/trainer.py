"""Fits the sequential generator, stopping on held-out likelihood."""

import copy
from collections.abc import Callable
from dataclasses import asdict

import numpy as np
import torch
from torch import Tensor

from app.artifacts.bundle import Bundle
from app.baskets.generator.network import BasketNetwork
from app.baskets.generator.sequential import Calendar, Conditions, SequentialGenerator
from app.clock import Clock
from app.ledger import Ledger, Sales
from training.baskets.generator.config import GeneratorConfig
from training.baskets.generator.examples import Corrupted, Examples, occasion_table
from training.baskets.generator.fidelity import Judge, summarize
from training.baskets.generator.layout import starting_network
from training.run import Run, Trained

_MOST_HELD_OUT = 4_000
_MOST_SEASONS = 26
_CHECK_EVERY = 40
_AVERAGE_EVERY = 4
_PATIENCE = 3
_PLACES_A_STEP = 8_192
_PRIORS = {"token_vectors": 10, "item_vectors": 30, "place_vectors": 100}
"""Penalties in the loss itself, which hold a rare item's vector near zero and let a common one's go."""


def train_generator(sales: Sales, config: GeneratorConfig, run: Run) -> Trained:
    purchases = sales.ledger.purchases()
    held, seen = _split(purchases, run)
    calendar, _ = _calendar(purchases)
    network, curve = fit_network(sales, config, run)
    occasions, counts = np.unique(occasion_table(purchases), axis=0, return_counts=True)
    weights = Bundle.of(network, **asdict(network.shape))
    first_day, days_a_season, (edges, skipped, _) = calendar
    bundle = Bundle(
        {"occasions": occasions, "counts": counts, "edges": edges, "skipped": skipped},
        {"first_day": first_day, "days_a_season": days_a_season},
        {"network": weights},
    )

    run.progress("Judging synthetic baskets", 0, 0)
    rng = run.rng("generator report")
    sample = SequentialGenerator(bundle).on(run.device).sampler(Conditions(), rng)
    metrics = Judge(seen.matrix(len(sales.items)), held.matrix(len(sales.items)), rng).report(sample)
    return Trained(bundle, metrics | {"learning_curve": curve}, summarize(metrics))


def fit_network(
    sales: Sales, config: GeneratorConfig, run: Run
) -> tuple[BasketNetwork, list[dict[str, float]]]:
    """The part that every member of a team runs, each on its share of the baskets."""
    purchases, team = sales.ledger.purchases(), run.team
    held, seen = _split(purchases, run)
    calendar, seasons = _calendar(purchases)
    with run.seeded(f"generator {team.rank}"):
        run.progress("Grouping items", 0, 0)
        network = team.from_leader(lambda: starting_network(sales, seen, seasons, config, run)).to(run.device)
        optimiser = _optimiser(network, len(seen.items), config)
        batch_size = -(-min(config.batch_size, max(128, len(seen) // 6)) // team.size)
        own = Examples(seen.take(team.share(len(seen))), calendar, run.device)
        checked = Examples(held, calendar, run.device)
        checks = [checked.draw(min(1_024, 4 * len(held))) for _ in range(6)]
        return _fit(network, optimiser, lambda: own.draw(batch_size), checks, config.max_steps, run)


def _split(purchases: Ledger, run: Run) -> tuple[Ledger, Ledger]:
    order = run.rng("generator holdout").permutation(len(purchases))
    count = min(len(order) // 10, _MOST_HELD_OUT)
    return purchases.take(order[:count]), purchases.take(order[count:])


def _calendar(purchases: Ledger) -> tuple[Calendar, int]:
    clock = Clock.of(purchases.day)
    days = clock.at(np.floor(purchases.day[np.isfinite(purchases.day)]))
    first, span = (int(days.min()), float(np.ptp(days))) if len(days) else (0, 0.0)
    days_a_season = max(7.0, span / (_MOST_SEASONS - 1))
    return Calendar(first, days_a_season, clock), int(np.ceil(span / days_a_season - 1e-9)) + 1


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
    best, learner = copy.deepcopy(average), run.team.in_step(network)

    def check(step: int) -> dict[str, float]:
        loss = run.team.from_leader(lambda: float(np.mean([float(_loss(average, one)) for one in checks])))
        return {"step": step, "held_out_loss": loss}

    curve = [check(0)]
    for step in range(1, steps + 1):
        run.progress("Fitting the generator", step, steps)
        batch = draw()
        optimiser.zero_grad()
        with run.fast_products():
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
    chances: Tensor = network(batch.occasions, batch.shown, batch.removed, within)
    return -(chances * batch.weights).sum()


def _thinned(network: BasketNetwork, batch: Corrupted) -> Tensor:
    """Busy groups learn from a weighted sample of their items, since the longest queue sets a step's cost."""
    tokens = network.token_of[batch.removed.items]
    room = max(16, _PLACES_A_STEP // max(1, network.shape.groups))
    chance = (room / torch.bincount(tokens)[tokens]).clamp(max=1)
    return (torch.rand_like(chance) < chance) / chance
