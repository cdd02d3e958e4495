"""Sums up the quantities and prices at which each item sold."""

import numpy as np

from app.artifacts.bundle import Bundle
from app.baskets.generator.amounts import NO_PRICE
from app.baskets.prices import as_typed
from app.core.arrays import offsets
from app.core.baskets import TrainingData

_QUANTILES = 32


def fit_amounts(sales: TrainingData) -> Bundle:
    items = sales.baskets.items
    prices = np.nan_to_num(sales.prices, nan=NO_PRICE)
    order = np.lexsort((prices, sales.quantities, items))
    sold = np.bincount(items, minlength=len(sales.items))
    kept = np.minimum(sold, _QUANTILES)
    starts = offsets(kept)
    owner = np.repeat(np.arange(len(kept)), kept)
    middle = (np.arange(starts[-1]) - starts[owner] + 0.5) / kept[owner]
    at = order[offsets(sold)[owner] + (middle * sold[owner]).astype(np.int64)]
    return Bundle(
        {"starts": starts, "quantities": as_typed(sales.quantities[at]), "prices": as_typed(prices[at])}
    )
