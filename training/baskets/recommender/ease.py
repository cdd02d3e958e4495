"""EASE weights (Steck, 2019) for chosen pairs, solved in blocks so that nothing grows with items squared."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
import torch

from app.arrays import Floats, Ints, gather

CORE = 4_096
"""The best sellers are solved together, exactly."""
OWN, CONTEXT = 512, 1_024
"""Rarer items are solved this many at a time, beside the items they are most linked to."""
LEAST_SALES = 4


def ease_weights(
    baskets: sp.csr_array,
    starts: Ints,
    neighbours: Ints,
    strengths: Floats,
    ridge: float,
    device: torch.device,
    diag, core
) -> Floats:
    """A weight for each link. `baskets` holds the square root of each basket's weight."""
    by_item = baskets.T.tocsr()
    weights = np.zeros(len(neighbours), np.float32)
    place = np.full(by_item.shape[0], -1)
    for own, block in _blocks(np.diff(by_item.indptr), starts, neighbours, strengths):
        rows = by_item[block]
        gram = torch.from_numpy((rows @ rows.T).toarray()).to(device)
        # Rounding in the sums must not outweigh the ridge, or twin items would make the matrix singular.
        gram.diagonal().mul_(diag).add_(ridge)
        precision = torch.cholesky_inverse(torch.linalg.cholesky(gram)).cpu().numpy()
        place[block] = np.arange(len(block))
        bounds, links = gather(starts, block)
        sources, targets = np.repeat(place[block], np.diff(bounds)), place[neighbours[links]]
        solved = (targets >= 0) & ((sources < own) | ((targets < own) & (weights[links] == 0)))
        sources, targets = sources[solved], targets[solved]
        weights[links[solved]] = -precision[sources, targets] / precision.diagonal()[targets]
        place[block] = -1
        if core: break
    return weights


def _blocks(sales: Ints, starts: Ints, neighbours: Ints, strengths: Floats) -> Iterator[tuple[int, Ints]]:
    """Each block's items, and how many of the first are its own."""
    by_sales = np.argsort(-sales, kind="stable")
    core, rest = by_sales[:CORE], by_sales[CORE:]
    yield len(core), core
    rest = rest[sales[rest] >= LEAST_SALES]
    for start in range(0, len(rest), OWN):
        own = rest[start : start + OWN]
        links = gather(starts, own)[1]
        linked, which = np.unique(neighbours[links], return_inverse=True)
        pull = np.bincount(which, strengths[links]) * ~np.isin(linked, own)
        context = np.argsort(-pull, kind="stable")[:CONTEXT]
        yield len(own), np.concatenate([own, linked[context[pull[context] > 0]]])
