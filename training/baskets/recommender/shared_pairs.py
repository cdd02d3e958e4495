"""Which pairs of neighbours enough buyers have had in one order for a public key to be told of them."""

import numpy as np

from app.core.arrays import Bools, Ints
from app.core.baskets import Baskets
from app.core.buyers import MIN_BUYERS
from app.core.jit import jit


def shared_pairs(purchases: Baskets, pair_starts: Ints, neighbours: Ints) -> Bools:
    """In step with `neighbours`."""
    holders = purchases.matrix(len(pair_starts) - 1).T.tocsr()
    by_item = holders.indptr.astype(np.int64), holders.indices.astype(np.int32)
    counts = _count(purchases.starts, purchases.items, purchases.buyers(), *by_item, pair_starts, neighbours)
    return counts >= MIN_BUYERS


@jit
def _count(
    starts: Ints,
    items: Ints,
    buyers: Ints,
    holder_starts: Ints,
    holders: Ints,
    pair_starts: Ints,
    neighbours: Ints,
) -> Ints:
    """Each pair's distinct buyers, up to the number that is enough."""
    counts = np.zeros(len(neighbours), np.uint8)
    item_count = len(pair_starts) - 1
    open_pair = np.full(item_count, -1, np.int64)
    seen = np.empty((item_count, MIN_BUYERS), np.int64)
    for item in range(item_count):
        for pair in range(pair_starts[item], pair_starts[item + 1]):
            open_pair[neighbours[pair]] = pair
        for position in range(holder_starts[item], holder_starts[item + 1]):
            basket = holders[position]
            for line in range(starts[basket], starts[basket + 1]):
                other = items[line]
                pair = open_pair[other]
                if pair < 0 or counts[pair] == MIN_BUYERS:
                    continue
                is_new = True
                for earlier in range(counts[pair]):
                    is_new &= seen[other, earlier] != buyers[basket]
                seen[other, counts[pair]] = buyers[basket]
                counts[pair] += is_new
        for pair in range(pair_starts[item], pair_starts[item + 1]):
            open_pair[neighbours[pair]] = -1
    return counts
