"""Learns a vector for each item, such that those which stand in for each other lie close."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import scipy.sparse as sp
import torch

from app.artifacts.bundle import Bundle
from app.baskets.similar.measure import Behaviour, ItemVectors, similarities
from app.core.arrays import Floats, Ints, chunks
from app.core.baskets import TrainingData
from training.baskets.items import usual_prices
from training.influence import limit_repeats

_NEWEST = 200_000
"""Purchases that are read."""
_MAX_WIDTH, _ITEMS_A_COLUMN = 384, 8
_ITERATIONS = 6
_AUTOENCODER_WEIGHT = 0.45
_SMOOTHED, _MIN_SALES = 16_000, 8
"""So many best sellers, of at least so many sales, are drawn towards their nearest."""
_CANDIDATES, _NEAREST = 60, 5
_PULLS = (0.8, 0.4)


def fit_similar(
    sales: TrainingData,
    autoencoder: Floats | None,
    rng: np.random.Generator,
    *,
    factors: bool = True,
    smooth: bool = True,
) -> Bundle:
    """`autoencoder` has its vector of each item. The benchmark leaves out the `factors` or `smooth`."""
    sales = limit_repeats(sales.take(np.flatnonzero(sales.baskets.sizes)[-_NEWEST:]))
    baskets, shoppers = sales.baskets.matrix(len(sales.items)), by_buyer(sales)
    sold = baskets.sum(0)
    parts = [] if autoencoder is None else [_AUTOENCODER_WEIGHT * _unit(autoencoder)]
    if factors:
        parts.append(
            _unit(_factors(sp.vstack([_weighted(baskets, 0.25), _weighted(shoppers, 0.35)], "csr"), rng))
        )
    vectors, habits = _unit(np.hstack(parts)), _habits(sales, sold, shoppers.sum(0))

    best = np.argsort(-sold, kind="stable")[:_SMOOTHED]
    best, usual = best[sold[best] >= _MIN_SALES], usual_prices(sales)
    if smooth and len(best) > _CANDIDATES:
        prices = np.where(usual.buyers > 0, usual.prices, np.nan)
        vectors[best] = _smoothed(vectors[best], sold[best], habits[best], prices[best])
    return Bundle(Behaviour.of(vectors, sold, habits)._asdict())


def by_buyer(sales: TrainingData) -> sp.csr_array:
    """Buyers by items, with a one for whatever they have bought."""
    buyers = sales.baskets.buyers()
    owners = sp.csr_array((np.ones(len(buyers), np.float32), (buyers, np.arange(len(buyers)))))
    return (owners @ sales.baskets.matrix(len(sales.items))).sign()


def _weighted(sets: sp.csr_array, damping: float) -> sp.csr_array:
    """Large sets count for less, and each item's column has a length of nearly one."""
    sets = sets[np.flatnonzero(np.diff(sets.indptr) > 1)]
    sizes = np.diff(sets.indptr)
    sets.data = np.repeat((sizes + 2.0) ** -damping, sizes)
    sets.data /= np.sqrt(np.square(sets.data).sum() / max(sets.nnz, 1))
    sets.data /= np.sqrt(np.bincount(sets.indices, sets.data**2) + 20)[sets.indices]
    return sets.astype(np.float32)


def _factors(sets: sp.csr_array, rng: np.random.Generator) -> Floats:
    """A truncated SVD by subspace iteration, without its first factor, which is only popularity.

    scikit-learn's also orthogonalises the side of the sets, which takes several times as long.
    """
    count = sets.shape[1]
    width = min(max(count // _ITEMS_A_COLUMN, 8), _MAX_WIDTH, count - 1) + 1
    product, transposed = rng.standard_normal((count, width), np.float32), sets.T.tocsr()
    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        for _ in range(_ITERATIONS):
            basis = torch.linalg.qr(torch.from_numpy(product)).Q.numpy()
            slices = (basis[:, columns] for columns in chunks(width, 32))  # narrow enough for the cache
            product = np.hstack(list(threads.map(lambda some: transposed @ (sets @ some), slices)))
    squares, rotation = np.linalg.eigh(basis.T @ product)
    return np.asarray(basis @ (rotation * np.sqrt(np.maximum(squares, 0)))[:, :-1])


def _habits(sales: TrainingData, sold: Floats, buyers: Floats) -> Floats:
    """[items, HABITS]. Things of one kind are bought in like numbers and baskets, and as often again."""
    baskets = sales.baskets

    def mean_log(per_line: Floats | Ints, prior_sales: float) -> Floats:
        logs = np.log(np.maximum(per_line, 0.1), dtype=float)
        return np.asarray(np.bincount(baskets.items, logs - logs.mean(), len(sold)) / (sold + prior_sales))

    sizes = np.repeat(baskets.sizes, baskets.sizes)
    return np.column_stack(
        [mean_log(sales.quantities, 2), mean_log(sizes, 5), np.log((sold + 10) / (buyers + 10))]
    )


def _smoothed(vectors: Floats, sold: Floats, habits: Floats, prices: Floats) -> Floats:
    """Add to each vector those of its most similar items, which averages out the noise within a kind."""
    count = len(vectors)
    table = torch.from_numpy(vectors)
    offered = (table * torch.from_numpy(sold / (sold + 5)).float()[:, None]).T
    candidates = (
        torch.cat([(block @ offered).topk(_CANDIDATES).indices for block in table.split(1_024)]).int().numpy()
    )
    codes, scores = np.arange(count, dtype=np.int32), np.empty(candidates.shape, np.float32)
    for pull in _PULLS:
        similarities(ItemVectors.of(Behaviour.of(vectors, sold, habits), prices), codes, candidates, scores)
        scores[candidates == codes[:, None]] = 0
        scores[scores < np.sort(scores)[:, -_NEAREST, None]] = 0
        nearest = sp.csr_array(
            (scores.flatten(), candidates.flatten(), np.arange(count + 1) * _CANDIDATES), (count, count)
        )
        nearest.eliminate_zeros()
        vectors = _unit(vectors + pull * (nearest @ vectors))
    return vectors


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9), np.float32)
