"""EASE weights (Steck, 2019) for chosen pairs, solved in blocks so that nothing grows with items squared."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp
import torch

from app.core.arrays import Floats, Ints, gather
from app.core.jit import jit_no_alloc

CORE = 4_096
"""The best sellers are solved together, exactly."""
OWN, CONTEXT = 512, 512
"""Rarer items are solved this many at a time, beside the items that they are most linked to."""
MIN_SALES = 4
PARTIAL_CART = 1.6
"""Scaling the diagonal is what dropping inputs at random does on average, and a cart is part of a basket."""


class _Rows(NamedTuple):
    """A sparse matrix, as compiled loops take it."""

    starts: Ints
    columns: Ints
    values: Floats

    @classmethod
    def of(cls, matrix: sp.csr_array) -> Self:
        return cls(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data)


def ease_weights(baskets: sp.csr_array, pairs: sp.csr_array, ridge: float, device: torch.device) -> Floats:
    """A weight for each entry of `pairs`, whose values say how strongly two items are linked.

    `baskets` holds the square root of each basket's weight.
    """
    by_item = baskets.T.tocsr()
    weights = np.zeros(pairs.nnz, np.float32)
    slot = np.full(by_item.shape[0], -1, np.int32)
    grams = _Grams(baskets, by_item)
    for own, block in _blocks(np.diff(by_item.indptr), pairs):
        slot[block] = np.arange(len(block))
        gram = torch.tensor(grams.of(block, slot), device=device)
        gram.diagonal().mul_(PARTIAL_CART).add_(ridge)
        gram = torch.linalg.cholesky(gram)
        precision = torch.cholesky_inverse(gram).cpu().numpy()
        bounds, entries = gather(pairs.indptr, block)
        sources = np.repeat(slot[block], np.diff(bounds))
        targets = slot[pairs.indices[entries]]
        solved = (targets >= 0) & ((sources < own) | ((targets < own) & (weights[entries] == 0)))
        sources, targets = sources[solved], targets[solved]
        weights[entries[solved]] = -precision[sources, targets] / precision.diagonal()[targets]
        slot[block] = -1
    return weights


class _Grams:
    """Best sellers come in every block, so their products are counted once, in the first."""

    def __init__(self, baskets: sp.csr_array, by_item: sp.csr_array) -> None:
        self._baskets = _Rows.of(baskets)
        self._holders = _Rows.of(by_item)
        self._core = np.empty((0, 0), np.float32)
        self._core_slot = np.full(by_item.shape[0], -1)

    def of(self, block: Ints, slot: Ints) -> Floats:
        """`slot` gives each item's position in the block, or -1."""
        gram = np.zeros((len(block), len(block)), np.float32)
        in_core = self._core_slot[block]
        counted = np.flatnonzero(in_core >= 0)
        fresh = np.flatnonzero(in_core < 0)
        _count_rows(self._baskets, self._holders, block[fresh], slot, gram)
        gram[np.ix_(counted, fresh)] = gram[np.ix_(fresh, counted)].T
        gram[np.ix_(counted, counted)] = self._core[np.ix_(in_core[counted], in_core[counted])]
        if not len(self._core):
            self._core, self._core_slot = gram, slot.copy()
        return gram


@jit_no_alloc
def _count_rows(baskets: _Rows, holders: _Rows, items: Ints, slot: Ints, gram: Floats) -> None:
    for row in range(len(items)):
        item = items[row]
        for position in range(holders.starts[item], holders.starts[item + 1]):
            basket = holders.columns[position]
            weight = holders.values[position]
            for line in range(baskets.starts[basket], baskets.starts[basket + 1]):
                other = slot[baskets.columns[line]]
                if other >= 0:
                    gram[slot[item], other] += weight * baskets.values[line]


def _blocks(sales: Ints, pairs: sp.csr_array) -> Iterator[tuple[int, Ints]]:
    """How many of each block's first items are its own, and its items."""
    by_sales = np.argsort(-sales, kind="stable")
    core, rest = by_sales[:CORE], by_sales[CORE:]
    yield len(core), core
    rest = rest[sales[rest] >= MIN_SALES]
    for start in range(0, len(rest), OWN):
        own = rest[start : start + OWN]
        entries = gather(pairs.indptr, own)[1]
        linked, which = np.unique(pairs.indices[entries], return_inverse=True)
        pull = np.bincount(which, pairs.data[entries]) * ~np.isin(linked, own)
        context = np.argsort(-pull, kind="stable")[:CONTEXT]
        yield len(own), np.concatenate([own, linked[context[pull[context] > 0]]])
