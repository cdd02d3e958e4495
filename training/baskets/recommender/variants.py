"""Lends each variant the pairs of its whole product, since one size alone seldom sells enough to show them."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from app.core.arrays import Ints, gather, offsets
from training.baskets.recommender.item_features import TrainingWindow
from training.baskets.recommender.pair_counts import PairSums, sum_pairs

_BORROWED_BASKETS = 100
"""The product's baskets count as this many at most, so a variant that sells well speaks for itself."""
_PRODUCTS, _VARIANTS = 32, 5
"""A product lends its pairs with so many others, each shared out among so many of its best sellers."""


def borrowed_pairs(past: TrainingWindow, groups: Ints) -> PairSums:
    """`groups` has the first code of each item's group."""
    count, sold = past.item_count, past.per_item()
    is_variant = (np.bincount(groups, minlength=count)[groups] > 1) & (sold > 0)
    if not is_variant.any():
        return PairSums.empty(count)
    merged = sp.csr_array(past.baskets.matrix(count) @ sp.eye_array(count, format="csr")[groups])
    baskets = replace(
        past.baskets, starts=merged.indptr.astype(np.int64), items=merged.indices.astype(np.int32)
    )
    products = sum_pairs(
        replace(past, baskets=baskets), sp.csr_array((count, 1), dtype=np.float32), _PRODUCTS
    )

    members = np.lexsort((-sold, groups))
    ranks = np.arange(count) - offsets(np.bincount(groups, minlength=count))[groups[members]]
    members = members[(ranks < _VARIANTS) & (sold[members] > 0)]
    shares = sold / np.maximum(np.bincount(groups, sold, count)[groups], 1)
    lent = is_variant * _BORROWED_BASKETS / np.maximum(products.presence[groups, 0], _BORROWED_BASKETS)

    variants = np.flatnonzero(is_variant)
    pair_starts, pairs = gather(products.starts, groups[variants])
    member_starts, at = gather(
        offsets(np.bincount(groups[members], minlength=count)), products.neighbours[pairs]
    )
    sizes = np.zeros(count, np.int64)
    sizes[variants] = np.diff(member_starts[pair_starts])
    weights = (np.repeat(lent, sizes) * shares[members[at]]).astype(np.float32)
    return PairSums(
        offsets(sizes),
        members[at].astype(np.int32),
        np.repeat(products.sums[pairs], np.diff(member_starts), 0) * weights[:, None],
        products.presence[groups] * lent[:, None],
        products.co_purchases[groups] * lent,
    )
