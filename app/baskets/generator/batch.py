"""The network's inputs, and the indices that it needs, which depend on the items but on no weight.

Training works them out on the CPU, so that a step never waits for a GPU to tell a shape.
"""

from typing import NamedTuple

import torch
from torch import Tensor


class BasketContext(NamedTuple):
    """What is known of each basket before its items. Each is [baskets]."""

    size: Tensor
    store: Tensor  # 0 when not given
    season: Tensor  # a position among the knots of the training period; negative when undated

    def take(self, rows: Tensor | slice) -> "BasketContext":
        return BasketContext(self.size[rows], self.store[rows], self.season[rows])


class Lines(NamedTuple):
    """Items of a batch's baskets, with the row of each, ascending."""

    rows: Tensor
    items: Tensor
    counts: Tensor  # [baskets]

    def take(self, which: Tensor) -> "Lines":
        rows = self.rows[which]
        return Lines(rows, self.items[which], torch.bincount(rows, minlength=len(self.counts)))


class Queues(NamedTuple):
    """Baskets queue up by the group that they draw from, so that one batched product serves every group."""

    tokens: Tensor  # of the groups that have a queue
    depth: int  # of the longest
    rows: Tensor  # [queued] baskets
    cells: Tensor  # [queued] positions in the queues, laid end to end
    queued_of: Tensor  # for each draw, its position among the queued
    shown_queued: Tensor  # with `shown_places`, the items that a queued basket already holds
    shown_places: Tensor


class Batch(NamedTuple):
    """Baskets, each with items whose chance of being drawn next is wanted."""

    contexts: BasketContext
    shown: Lines
    wanted: Lines
    full: Tensor  # as `Vocabulary.full_tokens` gives it
    grouped: Tensor  # the wanted lines whose second level is computed
    group_weights: Tensor  # of each of those
    queues: Queues | None


class Vocabulary(NamedTuple):
    """Where each item stands in the two levels of the softmax."""

    token_of: Tensor
    place_of: Tensor
    capacity: Tensor
    best_sellers: int

    def full_tokens(self, shown: Lines) -> Tensor:
        """[2, n]: each row and token of which all items are shown."""
        tokens = len(self.capacity)
        cells, taken = (shown.rows * tokens + self.token_of[shown.items]).unique(return_counts=True)
        full = cells[taken >= self.capacity[cells % tokens]]
        return torch.stack([full // tokens, full % tokens])

    def queues(self, shown: Lines, rows: Tensor, tokens: Tensor) -> Queues:
        """For a draw by each of these rows within the group of its token."""
        baskets = len(shown.counts)
        pairs, pair_of = (tokens * baskets + rows).unique(return_inverse=True)
        present, queue, loads = (pairs // baskets).unique_consecutive(return_inverse=True, return_counts=True)
        slot = torch.arange(len(pairs), device=pairs.device) - (loads.cumsum(0) - loads)[queue]
        depth = int(loads.max())

        shown_pairs = self.token_of[shown.items] * baskets + shown.rows
        nearest = torch.searchsorted(pairs, shown_pairs).clamp(max=len(pairs) - 1)
        asked = pairs[nearest] == shown_pairs
        places = self.place_of[shown.items[asked]]
        return Queues(present, depth, pairs % baskets, queue * depth + slot, pair_of, nearest[asked], places)

    def batch(
        self, contexts: BasketContext, shown: Lines, wanted: Lines, within: Tensor | None = None
    ) -> Batch:
        """`within` weighs each item's second level, which is not computed where the weight is zero."""
        tokens = self.token_of[wanted.items]
        within = torch.ones(len(tokens), device=tokens.device) if within is None else within
        grouped = ((tokens >= self.best_sellers) & (within > 0)).nonzero()[:, 0]
        queues = self.queues(shown, wanted.rows[grouped], tokens[grouped]) if len(grouped) else None
        return Batch(contexts, shown, wanted, self.full_tokens(shown), grouped, within[grouped], queues)
