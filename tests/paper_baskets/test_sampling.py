from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.baskets.paper.sampling import ItemSets, corrupt, draw

DRAWS = 40_000


def subset_shares(baskets):
    """Of the eight subsets of three items, in binary order."""
    return np.bincount(np.add.reduceat(4 >> baskets.items, baskets.starts[:-1]), minlength=8) / len(baskets)


def by_rejection(chances):
    shares = np.array([np.where(bits, chances, 1 - chances).prod() for bits in product([0, 1], repeat=3)])
    shares[0] = 0
    return shares / shares.sum()


@pytest.mark.parametrize("support", [(0.1, 0.5, 0.8), (0.9, 0.7, 0.8), (0.9999, 0.9997, 0.9999), (1, 0.5, 0)])
def test_corruption_drops_by_support_and_rejects_empty_results(support):
    support = np.array(support, np.float32)
    shown = corrupt(ItemSets.of([np.arange(3)] * DRAWS), support, np.random.default_rng(0))
    assert subset_shares(shown) == pytest.approx(by_rejection(1 - support.astype(float)), abs=0.01)


@pytest.mark.parametrize("chances", [(0.2, 0.1, 0.6), (1e-9, 3e-9, 2e-9)])
def test_draws_are_independent_but_for_never_being_empty(chances):
    drawn = draw(np.tile(np.float32(chances), (DRAWS, 1)), np.random.default_rng(0))
    assert subset_shares(drawn) == pytest.approx(by_rejection(np.array(chances)), abs=0.01)


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sets(st.integers(0, 5), min_size=1), min_size=1, max_size=8),
    st.lists(st.sampled_from([0, 0.3, 1]), min_size=6, max_size=6),
)
def test_corruption_leaves_a_part_of_each_basket_whatever_the_supports(rows, support):
    whole = ItemSets.of([np.array(sorted(row)) for row in rows])
    shown = corrupt(whole, np.float32(support), np.random.default_rng(0))
    for row, kept in zip(rows, np.split(shown.items, shown.starts[1:-1]), strict=True):
        assert set() < set(kept) <= row


def test_support_is_the_share_of_baskets():
    assert ItemSets.of([np.array([0, 2]), np.array([2])]).support(4).tolist() == [0.5, 0, 1, 0]
