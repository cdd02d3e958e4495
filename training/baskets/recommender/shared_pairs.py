"""Which linked pairs enough buyers have had in one order for a public key to be told of them."""

import numpy as np

from app.arrays import Bools, Ints, compiled
from app.buyers import FEWEST_BUYERS
from app.ledger import Ledger


def shared_pairs(purchases: Ledger, link_starts: Ints, neighbours: Ints) -> Bools:
    """In step with `neighbours`."""
    holders = purchases.matrix(len(link_starts) - 1).T.tocsr()
    by_item = holders.indptr.astype(np.int64), holders.indices.astype(np.int32)
    counts = _count(purchases.starts, purchases.items, purchases.buyers(), *by_item, link_starts, neighbours)
    return counts >= FEWEST_BUYERS


@compiled
def _count(
    starts: Ints,
    items: Ints,
    buyers: Ints,
    holder_starts: Ints,
    holders: Ints,
    link_starts: Ints,
    neighbours: Ints,
) -> Ints:
    """Each link's distinct buyers, up to the number that is enough."""
    counts, item_count = np.zeros(len(neighbours), np.uint8), len(link_starts) - 1
    open_link, seen = np.full(item_count, -1, np.int64), np.empty((item_count, FEWEST_BUYERS), np.int64)
    for item in range(item_count):
        for link in range(link_starts[item], link_starts[item + 1]):
            open_link[neighbours[link]] = link
        for position in range(holder_starts[item], holder_starts[item + 1]):
            basket = holders[position]
            for line in range(starts[basket], starts[basket + 1]):
                other = items[line]
                link = open_link[other]
                if link < 0 or counts[link] == FEWEST_BUYERS:
                    continue
                is_new = True
                for earlier in range(counts[link]):
                    is_new &= seen[other, earlier] != buyers[basket]
                seen[other, counts[link]] = buyers[basket]
                counts[link] += is_new
        for link in range(link_starts[item], link_starts[item + 1]):
            open_link[neighbours[link]] = -1
    return counts
