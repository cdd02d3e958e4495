import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.recommender.shops import baskets_of


@given(st.lists(st.lists(st.integers(0, 9), unique=True), max_size=8), st.integers(0, 8))
def test_the_parts_that_share_memory_equal_their_copies(baskets, count):
    count, slots = min(count, len(baskets)), np.arange(len(baskets))
    baskets = baskets_of(baskets, slots, slots)
    np.testing.assert_equal(vars(baskets.first(count)), vars(baskets.take(slots[:count])))
    np.testing.assert_equal(vars(baskets.purchases()), vars(baskets.take(np.flatnonzero(baskets.sizes))))
