"""A shopper's features at a moment. Training and requests both get them here.

NaN marks a feature that this history cannot give, such as a gap between visits for a one-time buyer.
"""

import numpy as np

from app.core import limits
from app.core.arrays import Floats, Ints
from app.core.baskets import Baskets
from app.core.jit import jit
from app.propensity.encoding import contiguous
from app.propensity.purchases import PURCHASE_FEATURES, purchase_features
from app.propensity.visits import VISIT_FEATURES, visit_features

FEATURES = (*VISIT_FEATURES, *PURCHASE_FEATURES)
"""The mean of each item feature follows these."""
RECENCY = FEATURES.index("days_since_last_purchase")


def features(
    baskets: Baskets,
    firsts: Ints,
    ends: Ints,
    as_of: Floats,
    horizon_days: int,
    opening: float,
    item_features: Floats,
) -> Floats:
    """A row per shopper, who owns the entries from `firsts` to `ends`, oldest first.

    `opening` is the first day of the shop's records. `item_features` has a row per item.
    """
    day, as_of = (contiguous(array, np.float64) for array in (baskets.day, as_of))
    starts, firsts, ends = (contiguous(array, np.int64) for array in (baskets.starts, firsts, ends))
    spans = np.empty((len(firsts), 2), np.int64)
    _clip(day, firsts, ends, as_of, limits.HISTORY, spans)
    visits = visit_features(day, starts, spans, as_of, horizon_days, opening)
    return np.hstack([visits, purchase_features(baskets, spans, as_of, opening, item_features)])


@jit
def _clip(day: Floats, firsts: Ints, ends: Ints, as_of: Floats, most: int, spans: Ints) -> None:
    """Each shopper's first entry that counts, and the end of them. No feature sees any other."""
    for shopper in range(len(firsts)):
        end = ends[shopper]
        while end > firsts[shopper] and day[end - 1] > as_of[shopper]:
            end -= 1
        spans[shopper, 0] = max(firsts[shopper], end - most)
        spans[shopper, 1] = end
