import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.recommender.shops import ledger_of


@given(st.lists(st.lists(st.integers(0, 9), unique=True), max_size=8), st.integers(0, 8))
def test_the_parts_that_share_memory_equal_their_copies(baskets, count):
    count, places = min(count, len(baskets)), np.arange(len(baskets))
    ledger = ledger_of(baskets, places, places)
    np.testing.assert_equal(vars(ledger.first(count)), vars(ledger.take(places[:count])))
    np.testing.assert_equal(vars(ledger.purchases()), vars(ledger.take(np.flatnonzero(ledger.sizes))))
