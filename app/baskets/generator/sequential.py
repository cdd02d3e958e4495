"""Draws a size, store and day as the shop had them, then one missing item after another."""

import copy
from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy.special import gammaln, softmax
from torch import Tensor

from app.artifacts.bundle import Bundle
from app.baskets.generator.batch import BasketContext, Lines
from app.baskets.generator.network import BasketNetwork, Shape
from app.core.arrays import Floats, Ints, offsets
from app.core.clock import NO_GAPS, Clock
from app.core.errors import BadInput

Sampler = Callable[[int, np.random.Generator], tuple[Ints, Ints]]
"""Gives the offsets and item codes of that many baskets."""

NO_DAY = -(2**31)
_MAX_CONTEXTS = 2048
"""`containing` weighs this many contexts. With no more than that, its weights are exact."""


class Conditions(NamedTuple):
    containing: Ints = np.zeros(0, np.int32)
    store: int | None = None
    since: float | None = None  # days since 1970
    until: float | None = None


class SeasonKnots(NamedTuple):
    """Where the network's season knots lie, on the shop's clock."""

    first_day: int
    days_a_season: float
    clock: Clock = NO_GAPS

    def contexts(self, table: Ints, device: torch.device) -> BasketContext:
        """From rows of size, store (-1 when not given) and day."""
        size, store, day = table.T
        season = np.where(day == NO_DAY, -1, (self.clock.at(day + 0.0) - self.first_day) / self.days_a_season)
        return BasketContext(
            torch.as_tensor(size, dtype=torch.long, device=device),
            torch.as_tensor(store + 1, dtype=torch.long, device=device),
            torch.as_tensor(season, dtype=torch.float, device=device),
        )


class SequentialGenerator:
    def __init__(self, bundle: Bundle) -> None:
        weights = bundle.parts["network"]
        self._network = weights.fill(BasketNetwork(Shape(**weights.values)))
        self._season_knots = SeasonKnots(
            **bundle.values, clock=Clock(bundle.arrays["edges"], bundle.arrays["skipped"])
        )
        self._contexts: Ints = bundle.arrays["occasions"]  # [distinct, 3]: size, store, day
        self._counts: Ints = bundle.arrays["counts"]

    @property
    def _device(self) -> torch.device:
        return self._network.members.device

    def on(self, device: torch.device) -> Self:
        if device.type == self._device.type:
            return self
        moved = copy.deepcopy(self)
        moved._network.to(device)
        return moved

    def sampler(self, conditions: Conditions, rng: np.random.Generator) -> Sampler:
        allowed = self._allowed(conditions)
        table = self._contexts[allowed]
        weights: Floats = self._counts[allowed].astype(np.float64)
        if len(conditions.containing):
            table, weights = self._given(conditions.containing, table, weights, rng)
        return partial(self._sample, table, np.cumsum(weights), conditions.containing)

    def _allowed(self, conditions: Conditions) -> Ints:
        _, store, day = self._contexts.T
        allowed = np.ones(len(day), bool) if conditions.store is None else store == conditions.store
        if conditions.since is None and conditions.until is None:
            return np.flatnonzero(allowed)
        allowed &= day != NO_DAY
        if not allowed.any():
            raise BadInput("These baskets were trained on orders with no dates. Leave out since and until.")
        first, last = (
            date(1970, 1, 1) + timedelta(int(end)) for end in (day[allowed].min(), day[allowed].max())
        )
        allowed &= conditions.since is None or day + 1 > conditions.since
        allowed &= conditions.until is None or day <= conditions.until
        if not allowed.any():
            raise BadInput(
                f"No purchase was trained on between since and until. Choose days from {first} to {last}."
            )
        return np.flatnonzero(allowed)

    @torch.inference_mode()
    def _given(
        self, required: Ints, table: Ints, weights: Floats, rng: np.random.Generator
    ) -> tuple[Ints, Floats]:
        """Bayes' rule over contexts. Merely starting from the required items would favour small baskets."""
        count = len(required)
        large_enough = table[:, 0] >= min(count, table[:, 0].max())
        table = table[large_enough]
        weights = weights[large_enough]
        table[:, 0] = table[:, 0].clip(count)
        if len(table) > _MAX_CONTEXTS:
            # Importance sampling, leaning to the large baskets that the required items make likely.
            proposal = table[:, 0].astype(np.float64) ** min(count, 2)
            cumulative = np.cumsum(weights * proposal)
            spaced = (np.arange(_MAX_CONTEXTS) + rng.random()) / _MAX_CONTEXTS * cumulative[-1]
            chosen, repeats = np.unique(np.searchsorted(cumulative, spaced), return_counts=True)
            table = table[chosen]
            weights = repeats / proposal[chosen]
        # They are in a basket of size n if any of its n! / (n - count)! ordered draws begins with them.
        log_weights = np.log(weights) + gammaln(table[:, 0] + 1) - gammaln(table[:, 0] - count + 1)
        contexts = self._season_knots.contexts(table, self._device)
        items = torch.as_tensor(required, dtype=torch.long, device=self._device).expand(len(table), count)
        for step in range(count):
            shown = _lines(items[:, :step])
            wanted = _lines(items[:, step : step + 1])
            batch = self._network.vocabulary.batch(contexts, shown, wanted)
            log_weights += self._network(batch).cpu().numpy()
        return table, softmax(log_weights)

    @torch.inference_mode()
    def _sample(
        self, table: Ints, cumulative: Floats, required: Ints, count: int, rng: np.random.Generator
    ) -> tuple[Ints, Ints]:
        drawn = table[np.searchsorted(cumulative, rng.random(count) * cumulative[-1])]
        # Largest first, so that the baskets still being filled are always the first rows.
        order = np.argsort(-drawn[:, 0], kind="stable")
        sizes = drawn[order, 0]
        contexts = self._season_knots.contexts(drawn[order], self._device)
        chosen = torch.full((count, int(sizes[0])), -1, device=self._device)
        chosen[:, : len(required)] = torch.as_tensor(required)
        for step in range(len(required), int(sizes[0])):
            rows = slice(int(np.count_nonzero(sizes > step)))
            noise = torch.as_tensor(rng.random((2, rows.stop), np.float32), device=self._device)
            chosen[rows, step] = self._next_items(contexts.take(rows), _lines(chosen[rows, :step]), noise)
        baskets = chosen.cpu().numpy()[np.argsort(order)]
        return offsets(drawn[:, 0]), baskets[baskets >= 0]

    def _next_items(self, contexts: BasketContext, shown: Lines, noise: Tensor) -> Tensor:
        network = self._network
        hidden = network.encode(contexts, shown)
        full = network.vocabulary.full_tokens(shown)
        tokens = _pick(network.token_weights(hidden, contexts, shown, full), noise[0])
        places = torch.zeros_like(tokens)
        grouped = (tokens >= network.shape.best_sellers).nonzero()[:, 0]
        if len(grouped):
            logits = network.place_logits(hidden, network.vocabulary.queues(shown, grouped, tokens[grouped]))
            places[grouped] = _pick(logits.softmax(1), noise[1, grouped])
        return network.members[tokens, places]


def _lines(items: Tensor) -> Lines:
    rows = torch.arange(len(items), device=items.device)[:, None].expand_as(items)
    return Lines(rows.flatten(), items.flatten(), items.new_full([len(items)], items.shape[1]))


def _pick(weights: Tensor, noise: Tensor) -> Tensor:
    # 1 - noise is never zero, so the first mark that reaches it belongs to a choice with some chance.
    cumulative = weights.cumsum_(1)
    return torch.searchsorted(cumulative, (1 - noise[:, None]) * cumulative[:, -1:])[:, 0]
