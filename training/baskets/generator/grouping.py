"""Where the network starts: vectors from co-purchases, and groups of similar items."""

import numpy as np
import scipy.sparse as sp
from sklearn.utils.extmath import randomized_svd

from app.arrays import Floats, Ints

_MOST_BASKETS = 300_000


def item_vectors(baskets: sp.csr_array, width: int, rng: np.random.Generator) -> Floats:
    """[items, width], of about unit length; close where items are bought together."""
    if baskets.shape[0] > _MOST_BASKETS:
        baskets = baskets[rng.choice(baskets.shape[0], _MOST_BASKETS, replace=False)]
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


def token_members(sold: Floats, vectors: Floats, best_sellers: int) -> Ints:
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


def _halves(items: Ints, vectors: Floats) -> list[Ints]:
    """Two-means, held to equal sizes."""
    centred = vectors - vectors.mean(0)
    direction = np.linalg.eigh(centred.T @ centred)[1][:, -1]
    for _ in range(4):
        low, high = np.array_split(np.argsort(centred @ direction, kind="stable"), 2)
        direction = centred[high].mean(0) - centred[low].mean(0)
    return [items[low], items[high]]
