"""Fits the sequential generator, stopping on held-out likelihood."""

import copy
from dataclasses import asdict

import numpy as np
import torch
from torch import Tensor

from app.artifacts.bundle import Bundle
from app.baskets.generator.network import TRAITS, BasketNetwork, Shape
from app.baskets.generator.sequential import Calendar, Conditions, SequentialGenerator
from app.ledger import Ledger, Sales
from training.baskets.generator.config import GeneratorConfig
from training.baskets.generator.examples import Corrupted, Examples, occasion_table
from training.baskets.generator.fidelity import Judge, summarize
from training.baskets.generator.layout import item_traits, item_vectors, token_links, token_members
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
    order = run.rng("generator holdout").permutation(len(purchases))
    held_count = min(len(order) // 10, _MOST_HELD_OUT)
    held, seen = purchases.take(order[:held_count]), purchases.take(order[held_count:])
    calendar, seasons = _calendar(purchases)
    with run.seeded("generator"):
        run.progress("Grouping items", 0, 0)
        network = _start(sales, seen, seasons, config, run).to(run.device)
        fitted_on, checked_on = (Examples(part, calendar, run.device) for part in (seen, held))
        network, curve = _fit(network, fitted_on, checked_on, config, run)
    occasions, counts = np.unique(occasion_table(purchases), axis=0, return_counts=True)
    weights = Bundle.of(network, **asdict(network.shape))
    bundle = Bundle({"occasions": occasions, "counts": counts}, calendar._asdict(), {"network": weights})

    run.progress("Judging synthetic baskets", 0, 0)
    rng = run.rng("generator report")
    sample = SequentialGenerator(bundle).on(run.device).sampler(Conditions(), rng)
    metrics = Judge(seen.matrix(len(sales.items)), held.matrix(len(sales.items)), rng).report(sample)
    return Trained(bundle, metrics | {"learning_curve": curve}, summarize(metrics))


def _calendar(purchases: Ledger) -> tuple[Calendar, int]:
    days = np.floor(purchases.day[np.isfinite(purchases.day)])
    first, span = (int(days.min()), float(np.ptp(days))) if len(days) else (0, 0.0)
    days_a_season = max(7.0, span / (_MOST_SEASONS - 1))
    return Calendar(first, days_a_season), int(np.ceil(span / days_a_season - 1e-9)) + 1


def _start(sales: Sales, seen: Ledger, seasons: int, config: GeneratorConfig, run: Run) -> BasketNetwork:
    """A network that already draws each item as often as it sells."""
    baskets = seen.matrix(len(sales.items))
    sold = baskets.sum(0) + 0.5
    vectors = item_vectors(baskets, config.embedding, run.rng("generator groups"))
    best_sellers = min(config.best_sellers, len(sold))
    members = torch.as_tensor(token_members(sold, vectors, best_sellers))
    layout = (
        len(sold),
        best_sellers,
        len(members) - best_sellers,
        members.shape[1],
        len(sales.stores),
        seasons,
    )
    shape = Shape(*layout, config.embedding, config.width, config.blocks, config.place_width)
    network = BasketNetwork(shape)
    filled = members >= 0
    sales_by_place = torch.as_tensor(sold, dtype=torch.float32)[members]
    with torch.no_grad():
        network.members[:] = members
        network.token_of[members[filled]], network.place_of[members[filled]] = filled.nonzero().unbind(1)
        network.links[:] = torch.as_tensor(
            token_links(baskets, members[:best_sellers, 0].numpy(), len(members))
        )
        network.traits[:] = torch.as_tensor(item_traits(sales))
        network.capacity[:] = filled.sum(1)
        network.token_vectors[:] = (
            3 * (torch.as_tensor(vectors)[members] * filled[..., None]).sum(1) / filled.sum(1)[:, None]
        )
        network.tokens.weight *= 0.1
        network.narrow.weight[-TRAITS:] = network.narrow.bias[-TRAITS:] = 0
        network.tokens.bias[:] = (sales_by_place * filled).sum(1).log()
        network.place_bias[:] = sales_by_place[best_sellers:].log()
    return network


def _fit(
    network: BasketNetwork, seen: Examples, held: Examples, config: GeneratorConfig, run: Run
) -> tuple[BasketNetwork, list[dict[str, float]]]:
    """Returns the running average of the weights at its best, which is smoother than any one step's."""
    optimiser = _optimiser(network, seen.lines, config)
    average = copy.deepcopy(network).eval().requires_grad_(False)
    batch_size = min(config.batch_size, max(128, seen.baskets // 6))
    checks = [held.draw(min(1_024, 4 * held.baskets)) for _ in range(6)]
    best, curve = copy.deepcopy(average), [{"step": 0, "held_out_loss": _held_out_loss(average, checks)}]
    for step in range(1, config.max_steps + 1):
        run.progress("Fitting the generator", step, config.max_steps)
        batch = seen.draw(batch_size)
        optimiser.zero_grad()
        _loss(network, batch, _thinned(network, batch)).backward()
        optimiser.step()
        if step % _AVERAGE_EVERY == 0:
            share = min(1, 10 * _AVERAGE_EVERY / step)  # the average spans about the last tenth of the steps
            for mean, weight in zip(average.parameters(), network.parameters(), strict=True):
                mean.lerp_(weight.detach(), share)
        if step % _CHECK_EVERY == 0 or step == config.max_steps:
            curve.append({"step": step, "held_out_loss": _held_out_loss(average, checks)})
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
    return -network.log_chances(batch.occasions, batch.shown, batch.removed, within) @ batch.weights


def _held_out_loss(network: BasketNetwork, batches: list[Corrupted]) -> float:
    return float(np.mean([float(_loss(network, batch)) for batch in batches]))


def _thinned(network: BasketNetwork, batch: Corrupted) -> Tensor:
    """Busy groups learn from a weighted sample of their items, since the longest queue sets a step's cost."""
    tokens = network.token_of[batch.removed.items]
    room = max(16, _PLACES_A_STEP // max(1, network.shape.groups))
    chance = (room / torch.bincount(tokens)[tokens]).clamp(max=1)
    return (torch.rand_like(chance) < chance) / chance
