"""Small shops and requests, written out by hand."""

from dataclasses import fields

import numpy as np

from app.baskets.query import Query
from app.core.arrays import offsets
from app.core.baskets import Baskets, Histories, TrainingData


def codes(items):
    return np.unique(np.array(list(items), np.int32))


def query(cart=(), k=10, banned=(), only=None, shopper=-1, explain=False):
    return Query(codes(cart), k, codes(banned), None if only is None else codes(only), shopper, explain)


def baskets_of(baskets, days=None, shoppers=None):
    count = len(baskets)
    return Baskets(
        np.full(count, -np.inf) if days is None else np.array(days, float),
        np.array([-1] * count if shoppers is None else shoppers, np.int32),
        np.full(count, -1, np.int32),
        *np.zeros((3, count)),
        offsets([len(basket) for basket in baskets]),
        np.array([item for basket in baskets for item in basket], np.int32),
    )


def history_of(baskets, days=None):
    return Histories(baskets_of(baskets, days), np.array([0, len(baskets)]))


def sales_of(baskets, days=None, shoppers=None):
    """Items are renumbered in order, leaving out those that never sold."""
    sold = np.unique(np.concatenate(baskets))
    baskets = baskets_of([np.searchsorted(sold, basket) for basket in baskets], days, shoppers)
    ones = np.ones(len(baskets.items), np.float32)
    return TrainingData(baskets, [f"{item:05}" for item in sold], [], ones, ones * np.nan)


def random_baskets(count, items, size, seed=0):
    rng = np.random.default_rng(seed)
    chances = 1 / np.arange(1, items + 1)
    sizes = rng.integers(1, size + 1, count)
    return [rng.choice(items, n, replace=False, p=chances / chances.sum()) for n in sizes]


def joined(past, later):
    """One set of baskets, and where the later ones begin."""
    names = (field.name for field in fields(Baskets) if field.name != "starts")
    columns = {name: np.concatenate([getattr(past, name), getattr(later, name)]) for name in names}
    return Baskets(starts=offsets(np.concatenate([past.sizes, later.sizes])), **columns), len(past)
