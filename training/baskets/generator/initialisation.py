"""Where the network starts: items' features and vectors, their groups, and the links between them."""

from dataclasses import asdict

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.utils.extmath import randomized_svd

from app.artifacts.bundle import Bundle
from app.baskets.generator.network import ITEM_FEATURES, BasketNetwork, Shape
from app.core.arrays import Floats, Ints
from app.core.baskets import Baskets, TrainingData
from training.baskets.config import GeneratorConfig
from training.run import Run

_MAX_BASKETS = 300_000


def starting_weights(
    sales: TrainingData, train: Baskets, seasons: int, config: GeneratorConfig, run: Run
) -> Bundle:
    """Those of a network that already draws each item as often as it sells."""
    baskets = train.matrix(len(sales.items))
    sold = baskets.sum(0) + 0.5
    vectors = _item_vectors(baskets, config.embedding, run.rng("generator groups"))
    best_sellers = min(config.best_sellers, len(sold))
    members = torch.as_tensor(_token_members(sold, vectors, best_sellers))
    layout = len(sold), best_sellers, len(members) - best_sellers, members.shape[1], len(sales.stores)
    shape = Shape(*layout, seasons, config.embedding, config.width, config.blocks, config.place_width)
    network = BasketNetwork(shape)
    filled = members >= 0
    sales_by_place = torch.as_tensor(sold, dtype=torch.float32)[members]
    with torch.no_grad():
        network.members[:] = members
        network.token_of[members[filled]], network.place_of[members[filled]] = filled.nonzero().unbind(1)
        network.links[:] = torch.as_tensor(
            _token_links(baskets, members[:best_sellers, 0].numpy(), len(members))
        )
        network.traits[:] = torch.as_tensor(_item_features(sales))
        network.capacity[:] = filled.sum(1)
        network.token_vectors[:] = (
            3 * (torch.as_tensor(vectors)[members] * filled[..., None]).sum(1) / filled.sum(1)[:, None]
        )
        network.tokens.weight *= 0.1
        network.narrow.weight[-ITEM_FEATURES:] = network.narrow.bias[-ITEM_FEATURES:] = 0
        network.tokens.bias[:] = (sales_by_place * filled).sum(1).log()
        network.place_bias[:] = sales_by_place[best_sellers:].log()
    return Bundle.of(network, **asdict(shape))


def _item_vectors(baskets: sp.csr_array, width: int, rng: np.random.Generator) -> Floats:
    """[items, width], of about unit length; close where items are bought together."""
    if baskets.shape[0] > _MAX_BASKETS:
        baskets = baskets[rng.choice(baskets.shape[0], _MAX_BASKETS, replace=False)]
    # Damping by size and popularity keeps the leading directions for tastes.
    damped = sp.diags_array(baskets.sum(1) ** -0.5) @ baskets @ sp.diags_array((baskets.sum(0) + 20) ** -0.5)
    rank = min(width, *baskets.shape)
    _, _, directions = randomized_svd(
        damped.astype(np.float32), rank, n_iter=3, random_state=int(rng.integers(2**31))
    )
    vectors = np.zeros((baskets.shape[1], width), np.float32)
    vectors[:, :rank] = directions.T
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6
    return vectors


def _item_features(sales: TrainingData) -> Floats:
    """[items, 2]: the logarithms of sales and of price, standardised over the lines sold."""
    items = sales.baskets.items
    sold = np.bincount(items, minlength=len(sales.items))
    priced = sales.prices > 0
    paid = np.log(sales.prices[priced])
    usual = paid.mean() if len(paid) else 0
    priced_lines = np.bincount(items[priced], minlength=len(sold))
    price = np.bincount(items[priced], paid - usual, len(sold)) / priced_lines.clip(1)
    features = np.column_stack([np.log1p(sold), price])
    mean = sold @ features / len(items)
    return np.asarray((features - mean) / np.sqrt(sold @ (features - mean) ** 2 / len(items) + 0.01))


def _token_members(sold: Floats, vectors: Floats, best_sellers: int) -> Ints:
    """[tokens, group size], padded with -1: the best-sellers alone, then the other items in equal groups."""
    by_sales = np.argsort(-sold, kind="stable")
    rest = by_sales[best_sellers:]
    groups: list[Ints] = [rest] if len(rest) else []
    while groups and len(groups[0]) > max(16, 0.75 * np.sqrt(len(rest))):
        groups = [half for group in groups for half in _halves(group, vectors[group])]
    tokens = [*by_sales[:best_sellers, None], *groups]
    members = np.full((len(tokens), max(map(len, tokens))), -1)
    for token, items in enumerate(tokens):
        members[token, : len(items)] = items
    return members


def _token_links(baskets: sp.csr_array, best_sellers: Ints, tokens: int) -> Floats:
    """[tokens, tokens]: the share of a best-seller's baskets that hold another, well beyond chance."""
    top = baskets[:, best_sellers].astype(np.float64)
    together, sold, sizes = (top.T @ top).toarray(), top.sum(0), baskets.sum(1)
    # Chance fills the other places of an item's baskets, so it favours items of large baskets.
    room = top.T @ (sizes - 1)
    expected = np.outer(room, room) / max(sizes @ (sizes - 1), 1)
    excess = (together - 2 * expected - 2 * np.sqrt(together)).clip(0)
    np.fill_diagonal(excess, 0)
    return np.pad(excess / (sold[:, None] + 1), (0, tokens - len(best_sellers)))


def _halves(items: Ints, vectors: Floats) -> list[Ints]:
    """Two-means, held to equal sizes."""
    centred = vectors - vectors.mean(0)
    direction = np.linalg.eigh(centred.T @ centred)[1][:, -1]
    for _ in range(4):
        low, high = np.array_split(np.argsort(centred @ direction, kind="stable"), 2)
        direction = centred[high].mean(0) - centred[low].mean(0)
    return [items[low], items[high]]
