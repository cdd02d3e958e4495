"""EASE weights (Steck, 2019) for chosen pairs, solved in blocks so that nothing grows with items squared."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
import torch

from app.arrays import Floats, Ints, gather

CORE = 4_096
"""The best sellers are solved together, exactly."""
OWN, CONTEXT = 512, 512
"""Rarer items are solved this many at a time, beside the items that they are most linked to."""
LEAST_SALES = 4
PARTIAL_CART = 1.6
"""Scaling the diagonal is what dropping inputs at random does on average, and a cart is part of a basket."""


def ease_weights(baskets: sp.csr_array, pairs: sp.csr_array, ridge: float, device: torch.device) -> Floats:
    """A weight for each entry of `pairs`, whose values say how strongly two items are linked.

    `baskets` holds the square root of each basket's weight.
    """
    by_item = baskets.T.tocsr()
    weights = np.zeros(pairs.nnz, np.float32)
    place = np.full(by_item.shape[0], -1)
    for own, block in _blocks(np.diff(by_item.indptr), pairs):
        rows = by_item[block]
        gram = torch.from_numpy((rows @ rows.T).toarray()).to(device)
        gram.diagonal().mul_(PARTIAL_CART).add_(ridge)
        precision = torch.cholesky_inverse(torch.linalg.cholesky(gram)).cpu().numpy()
        place[block] = np.arange(len(block))
        bounds, links = gather(pairs.indptr, block)
        sources, targets = np.repeat(place[block], np.diff(bounds)), place[pairs.indices[links]]
        solved = (targets >= 0) & ((sources < own) | ((targets < own) & (weights[links] == 0)))
        sources, targets = sources[solved], targets[solved]
        weights[links[solved]] = -precision[sources, targets] / precision.diagonal()[targets]
        place[block] = -1
    return weights


def _blocks(sales: Ints, pairs: sp.csr_array) -> Iterator[tuple[int, Ints]]:
    """How many of each block's first items are its own, and its items."""
    by_sales = np.argsort(-sales, kind="stable")
    core, rest = by_sales[:CORE], by_sales[CORE:]
    yield len(core), core
    rest = rest[sales[rest] >= LEAST_SALES]
    for start in range(0, len(rest), OWN):
        own = rest[start : start + OWN]
        links = gather(pairs.indptr, own)[1]
        linked, which = np.unique(pairs.indices[links], return_inverse=True)
        pull = np.bincount(which, pairs.data[links]) * ~np.isin(linked, own)
        context = np.argsort(-pull, kind="stable")[:CONTEXT]
        yield len(own), np.concatenate([own, linked[context[pull[context] > 0]]])
