"""A denoising auto-encoder that is told a basket's size, store and day, and names one missing item.

The softmax has two levels, so that a draw costs about the square root of the catalogue's size. The
first picks a token: one of the best-sellers, or a group of similar items. The second picks a place in
that group.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

_COUNT_KNOTS = 12  # at each doubling, so up to baskets of 2,048
ITEM_FEATURES = 2
_MASKED = -1e30
_EPSILON = 1e-12


@dataclass(frozen=True)
class Shape:
    items: int
    best_sellers: int
    groups: int
    group_size: int
    stores: int
    seasons: int
    embedding: int
    width: int
    blocks: int
    place_width: int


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


class BasketNetwork(nn.Module):
    members: Tensor  # [tokens, group_size] items; -1 where a place is empty
    token_of: Tensor  # [items]
    place_of: Tensor  # [items]
    capacity: Tensor  # [tokens]
    # Versions store weights under these attributes' names, so the names cannot change.
    traits: Tensor  # item features, [items, ITEM_FEATURES]: how much each sells and costs
    links: Tensor  # [tokens, tokens]: how much likelier a basket is to hold the second, given the first

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        tokens = shape.best_sellers + shape.groups
        width = shape.width
        self.register_buffer("members", torch.empty(tokens, shape.group_size, dtype=torch.long))
        self.register_buffer("token_of", torch.empty(shape.items, dtype=torch.long))
        self.register_buffer("place_of", torch.empty(shape.items, dtype=torch.long))
        self.register_buffer("capacity", torch.empty(tokens))
        self.register_buffer("traits", torch.empty(shape.items, ITEM_FEATURES))
        self.register_buffer("links", torch.empty(tokens, tokens))
        self.item_vectors = nn.Parameter(torch.zeros(shape.items, shape.embedding))
        self.token_vectors = nn.Parameter(torch.zeros(tokens, shape.embedding))  # what a group's items share
        self.store_vectors = nn.Parameter(torch.zeros(shape.stores + 1, width))
        self.entry = nn.Linear(shape.embedding + ITEM_FEATURES + 2 * _COUNT_KNOTS + shape.seasons, width)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(), nn.Linear(width, width))
            for _ in range(shape.blocks)
        )
        self.tokens = nn.Linear(width, tokens)
        self.loudness = nn.Linear(width, 1)
        self.narrow = nn.Linear(width, shape.place_width + ITEM_FEATURES)
        self.place_vectors = nn.Parameter(torch.zeros(shape.groups, shape.group_size, shape.place_width))
        self.place_bias = nn.Parameter(torch.zeros(shape.groups, shape.group_size))

    def encode(self, contexts: BasketContext, shown: Lines) -> Tensor:
        """[baskets, width]"""
        counts = shown.counts
        summed = _summed(self.item_vectors, shown.items, counts)
        summed = summed + _summed(self.token_vectors, self.token_of[shown.items], counts)
        scale = counts.clamp(min=1).rsqrt()[:, None]
        inputs = [
            summed * scale,
            _summed(self.traits, shown.items, counts) * scale,
            _interpolation((counts + 1).log2(), _COUNT_KNOTS),
            _interpolation(contexts.size.log2(), _COUNT_KNOTS),
            _interpolation(contexts.season, self.shape.seasons),
        ]
        hidden: Tensor = self.entry(torch.cat(inputs, 1)) + functional.embedding(
            contexts.store, self.store_vectors
        )
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return hidden

    def token_weights(self, hidden: Tensor, contexts: BasketContext, shown: Lines) -> Tensor:
        """[baskets, tokens], in proportion to their chances. A token whose items are all shown has none."""
        # A narrow layer blurs the pairs that sell together, so each shown item also calls for its partners.
        # A partner that is to come may take any of the remaining draws.
        boosts = _summed(self.links, self.token_of[shown.items], shown.counts)
        loudness = 2 * self.loudness(hidden).sigmoid() / (contexts.size - shown.counts)[:, None]
        # Training multiplies in bfloat16, which is too coarse for the biases: they hold items' popularity.
        logits = functional.linear(hidden, self.tokens.weight) + self.tokens.bias
        weights = logits.softmax(1).addcmul(boosts, loudness).add_(_EPSILON)
        tokens = weights.shape[1]
        cells, taken = (shown.rows * tokens + self.token_of[shown.items]).unique(return_counts=True)
        full = cells[taken >= self.capacity[cells % tokens]]
        return weights.index_put_((full // tokens, full % tokens), weights.new_zeros(()))

    def place_logits(self, hidden: Tensor, shown: Lines, rows: Tensor, tokens: Tensor) -> Tensor:
        """[len(rows), group_size], for each row within the group of its token. A shown item cannot come."""
        baskets, first = len(hidden), self.shape.best_sellers
        pairs, pair_of = (tokens * baskets + rows).unique(return_inverse=True)
        present, group, loads = (pairs // baskets).unique_consecutive(return_inverse=True, return_counts=True)
        # Rows queue up by group, so that one batched product serves every group.
        slot = torch.arange(len(pairs), device=pairs.device) - (loads.cumsum(0) - loads)[group]
        queues = hidden.new_zeros(len(present), int(loads.max()), self.narrow.out_features)
        queues[group, slot] = self.narrow(hidden).float().index_select(0, pairs % baskets)
        vectors, bias = (
            table.index_select(0, present - first) for table in (self.place_vectors, self.place_bias)
        )
        members = self.members[present]
        vectors = torch.cat([vectors, functional.embedding(members.clamp(min=0), self.traits)], 2)
        bias = bias.masked_fill(members < 0, _MASKED)
        # The shape is new at each step, and bfloat16 would build and keep a kernel for each.
        with torch.autocast(hidden.device.type, enabled=False):
            products = torch.baddbmm(bias[:, None], queues, vectors.transpose(1, 2))
        logits = products.flatten(0, 1).index_select(0, group * queues.shape[1] + slot)

        shown_pairs = self.token_of[shown.items] * baskets + shown.rows
        nearest = torch.searchsorted(pairs, shown_pairs).clamp(max=len(pairs) - 1)
        asked = pairs[nearest] == shown_pairs
        logits.index_put_((nearest[asked], self.place_of[shown.items[asked]]), logits.new_full((), _MASKED))
        return logits.index_select(0, pair_of)

    def forward(
        self, contexts: BasketContext, shown: Lines, wanted: Lines, within: Tensor | None = None
    ) -> Tensor:
        """[len(wanted)]: the log chance of each wanted item being the next draw of its row.

        `within` weighs each item's second level, which is not computed where the weight is zero.
        """
        hidden = self.encode(contexts, shown)
        tokens = self.token_of[wanted.items]
        first = self.token_weights(hidden, contexts, shown)
        chosen = first.flatten().index_select(0, wanted.rows * first.shape[1] + tokens)
        chances = chosen.log() - first.sum(1).log().index_select(0, wanted.rows)
        within = torch.ones_like(chances) if within is None else within
        grouped = ((tokens >= self.shape.best_sellers) & (within > 0)).nonzero()[:, 0]
        if not len(grouped):
            return chances
        places = self.place_logits(hidden, shown, wanted.rows[grouped], tokens[grouped])
        second = -functional.cross_entropy(places, self.place_of[wanted.items[grouped]], reduction="none")
        return chances.index_add(0, grouped, second * within[grouped])


def _summed(vectors: Tensor, which: Tensor, counts: Tensor) -> Tensor:
    return functional.embedding_bag(which, vectors, counts.cumsum(0) - counts, mode="sum")


def _interpolation(positions: Tensor, knots: int) -> Tensor:
    """[len(positions), knots]: linear interpolation between learned vectors, when followed by a layer."""
    positions_of_knots = torch.arange(knots, device=positions.device)
    return (1 - (positions.clamp(max=knots - 1)[:, None] - positions_of_knots).abs()).clamp(min=0)
