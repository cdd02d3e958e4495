"""A denoising auto-encoder that is told a basket's size, store and day, and names one missing item.

The softmax has two levels, so that a draw costs about the square root of the catalogue's size. The
first picks a token: one of the best-sellers, or a group of similar items. The second picks a place in
that group.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from app.baskets.generator.batch import BasketContext, Batch, Lines, Queues, Vocabulary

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

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.token_of, self.place_of, self.capacity, self.shape.best_sellers)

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

    def token_weights(self, hidden: Tensor, contexts: BasketContext, shown: Lines, full: Tensor) -> Tensor:
        """[baskets, tokens], in proportion to their chances. A token whose items are all shown has none."""
        # A narrow layer blurs the pairs that sell together, so each shown item also calls for its partners.
        # A partner that is to come may take any of the remaining draws.
        boosts = _summed(self.links, self.token_of[shown.items], shown.counts)
        loudness = 2 * self.loudness(hidden).sigmoid() / (contexts.size - shown.counts)[:, None]
        # Training multiplies in bfloat16, which is too coarse for the biases: they hold items' popularity.
        logits = functional.linear(hidden, self.tokens.weight) + self.tokens.bias
        weights = logits.softmax(1).addcmul(boosts, loudness).add_(_EPSILON)
        return weights.index_put_(tuple(full), weights.new_zeros(()))

    def place_logits(self, hidden: Tensor, queues: Queues) -> Tensor:
        """[draws, group_size], for each draw within the group of its token. A shown item cannot come."""
        queued = hidden.new_zeros(len(queues.tokens) * queues.depth, self.narrow.out_features)
        queued.index_copy_(0, queues.cells, self.narrow(hidden).float().index_select(0, queues.rows))
        groups = queues.tokens - self.shape.best_sellers
        vectors, bias = (table.index_select(0, groups) for table in (self.place_vectors, self.place_bias))
        members = self.members[queues.tokens]
        vectors = torch.cat([vectors, functional.embedding(members.clamp(min=0), self.traits)], 2)
        bias = bias.masked_fill(members < 0, _MASKED)
        # The shape is new at each step, and bfloat16 would build and keep a kernel for each.
        with torch.autocast(hidden.device.type, enabled=False):
            products = torch.baddbmm(bias[:, None], queued.unflatten(0, (-1, queues.depth)), vectors.mT)
        logits = products.flatten(0, 1).index_select(0, queues.cells)
        logits.index_put_((queues.shown_queued, queues.shown_places), logits.new_full((), _MASKED))
        return logits.index_select(0, queues.queued_of)

    def forward(self, batch: Batch) -> Tensor:
        """[len(wanted)]: the log chance of each wanted item being the next draw of its row."""
        contexts, shown, wanted, full, grouped, group_weights, queues = batch
        hidden = self.encode(contexts, shown)
        first = self.token_weights(hidden, contexts, shown, full)
        chosen = first.flatten().index_select(0, wanted.rows * first.shape[1] + self.token_of[wanted.items])
        chances = chosen.log() - first.sum(1).log().index_select(0, wanted.rows)
        if queues is None:
            return chances
        places = self.place_logits(hidden, queues)
        second = -functional.cross_entropy(places, self.place_of[wanted.items[grouped]], reduction="none")
        return chances.index_add(0, grouped, second * group_weights)


def _summed(vectors: Tensor, which: Tensor, counts: Tensor) -> Tensor:
    return functional.embedding_bag(which, vectors, counts.cumsum(0) - counts, mode="sum")


def _interpolation(positions: Tensor, knots: int) -> Tensor:
    """[len(positions), knots]: linear interpolation between learned vectors, when followed by a layer."""
    positions_of_knots = torch.arange(knots, device=positions.device)
    return (1 - (positions.clamp(max=knots - 1)[:, None] - positions_of_knots).abs()).clamp(min=0)
