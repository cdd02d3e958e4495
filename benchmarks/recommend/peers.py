"""Other recommenders. Each takes a split and its settings, and gives a scorer."""

import itertools
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from implicit.als import AlternatingLeastSquares
from implicit.nearest_neighbours import BM25Recommender, CosineRecommender
from sklearn.preprocessing import normalize

from app.core.arrays import Floats, Ints
from benchmarks.recommend.exact_ease import RIDGES, ease_weights
from benchmarks.recommend.split import Scorer, Split
from benchmarks.recommend.vae import mult_vae
from training.baskets.recommender.partial_baskets import PartialBasket

EASE_ITEMS = 10_000
"""EASE holds items squared, so it gets the best sellers."""


class Peer(NamedTuple):
    fit: Callable[..., Scorer]
    grid: dict[str, Sequence[Any]]
    needs_shoppers: bool = False

    def tune(self, validation: Split) -> dict[str, Any]:
        choices = [
            dict(zip(self.grid, values, strict=True)) for values in itertools.product(*self.grid.values())
        ]
        return max(choices, key=lambda settings: validation.score(self.fit(validation, **settings)))


def popularity(split: Split) -> Scorer:
    rates = split.matrix.mean(0)
    return lambda partials: np.tile(rates, (len(partials), 1))


def ease(split: Split, ridge: float) -> Scorer:
    chosen, weights = _ease_weights(split, ridge)

    def score(partials: list[PartialBasket]) -> Floats:
        scores = 1e-6 * popularity(split)(partials)
        scores[:, chosen] += split.carts(partials)[:, chosen] @ weights
        return scores

    return score


@lru_cache(maxsize=4)
def _ease_weights(split: Split, ridge: float) -> tuple[Ints, Floats]:
    chosen = np.argsort(-split.matrix.sum(0))[:EASE_ITEMS]
    baskets = split.matrix[:, chosen]
    return chosen, ease_weights((baskets.T @ baskets).tocsr(), ridge)


def als(split: Split, factors: int, regularization: float, alpha: float) -> Scorer:
    model = AlternatingLeastSquares(factors, regularization, alpha, iterations=8, random_state=0)
    model.fit(sp.csr_matrix(split.matrix), show_progress=False)

    def score(partials: list[PartialBasket]) -> Floats:
        carts = model.recalculate_user(np.arange(len(partials)), _narrow(split.carts(partials)))
        return np.asarray(carts @ model.item_factors.T)

    return score


def item_knn(split: Split, weighting: str, neighbours: int) -> Scorer:
    model = {"cosine": CosineRecommender, "bm25": BM25Recommender}[weighting](K=neighbours)
    model.fit(_narrow(split.matrix).astype(float), show_progress=False)
    return lambda partials: (split.carts(partials) @ model.similarity).toarray()


def own_most_bought(split: Split) -> Scorer:
    rates = _shopper_vectors(split, 1, 1)
    return lambda partials: rates[_shoppers(split, partials)].toarray() + 1e-4 * popularity(split)(partials)


def ease_and_history(split: Split, ridge: float, weight: float) -> Scorer:
    cart, history = ease(split, ridge), own_most_bought(split)
    return lambda partials: cart(partials) + weight * history(partials)


def tifu_knn(split: Split, neighbours: int, decay: float, own: float) -> Scorer:
    """Hu and others (2020): a shopper's time-decayed item frequencies, mixed with their nearest shoppers'."""
    vectors = _shopper_vectors(split, 0.9, decay)
    lengths = vectors.multiply(vectors).sum(1)
    lengths[lengths == 0] = np.inf

    def score(partials: list[PartialBasket]) -> Floats:
        shoppers = _shoppers(split, partials)
        mine = vectors[shoppers]
        distances = lengths - 2 * (mine @ vectors.T).toarray()
        distances[np.arange(len(partials)), shoppers] = np.inf
        nearest = torch.from_numpy(distances).topk(neighbours, largest=False).indices.numpy()
        shares = np.repeat((np.diff(mine.indptr) > 0) / neighbours, neighbours)
        starts = np.arange(len(partials) + 1) * neighbours
        others = sp.csr_array((shares, nearest.ravel(), starts), distances.shape) @ vectors
        return np.asarray((own * mine + (1 - own) * others).toarray() + 1e-4 * popularity(split)(partials))

    return score


def _shopper_vectors(split: Split, basket_decay: float, group_decay: float, groups: int = 7) -> sp.csr_array:
    """A weighted mean of each shopper's baskets, in equal groups. The last row is empty and serves guests."""
    histories = split.past.baskets.by_shopper()
    counts = np.diff(histories.bounds)
    owners = np.repeat(np.arange(len(counts)), counts)
    from_newest = histories.bounds[owners + 1] - 1 - np.arange(len(owners))
    group, within = np.divmod(from_newest, np.ceil(counts / groups)[owners])
    weights = (group_decay**group * basket_decay**within).astype(np.float32)
    means = sp.csr_array(
        (weights, (owners, np.arange(len(owners)))), (split.baskets.shopper.max() + 2, len(owners))
    )
    return sp.csr_array(normalize(means, "l1") @ histories.baskets.matrix(len(split.past.items)))


def _shoppers(split: Split, partials: list[PartialBasket]) -> Ints:
    return split.baskets.shopper[[partial.entry for partial in partials]]


def _narrow(matrix: sp.csr_array) -> sp.csr_matrix:
    """`implicit` takes only the matrix class, with 32-bit indices."""
    return sp.csr_matrix(
        (matrix.data, matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)), matrix.shape
    )


PEERS = {
    "Most popular": Peer(popularity, {}),
    "`implicit` ALS": Peer(als, {"factors": (8, 96), "regularization": (30,), "alpha": (1, 8)}),
    "`implicit` item-kNN": Peer(item_knn, {"weighting": ("cosine", "bm25"), "neighbours": (20, 200)}),
    "Mult-VAE": Peer(mult_vae, {"dropout": (0.5,), "beta": (0.05, 0.3)}),
    "Own most-bought": Peer(own_most_bought, {}, True),
    "TIFU-KNN": Peer(tifu_knn, {"neighbours": (300,), "decay": (0.6, 0.9), "own": (0.3, 0.7)}, True),
    "EASE": Peer(ease, {"ridge": RIDGES}),
    "EASE + own history": Peer(ease_and_history, {"ridge": RIDGES, "weight": (0.1, 0.3, 1)}, True),
}
