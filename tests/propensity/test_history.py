"""The features of a history, and what may and may not move a shopper's score."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.core import limits
from app.propensity.history import FEATURES, features
from tests.propensity.shops import histories_of, sales_of, visits
from training.propensity.item_features import ItemFeatures

NOW = 20_000.0


def entries(days):
    basket = st.lists(st.integers(-1, 20), max_size=5)
    entry = st.tuples(days, basket, st.floats(-1e12, 1e12), st.floats(0, 1e6))
    return st.lists(entry, max_size=12).map(lambda drawn: sorted(drawn, key=lambda entry: entry[0]))


PASTS = entries(st.floats(NOW - 2_000, NOW) | st.just(-np.inf))
FUTURES = entries(st.floats(NOW, NOW + 500, exclude_min=True))


def described(history, horizon_days=10):
    histories = histories_of(history)
    item_features = np.arange(4, dtype=np.float32)[:, None]
    bounds, as_of = histories.bounds, np.array([NOW])
    row = features(histories.baskets, bounds[:-1], bounds[1:], as_of, horizon_days, NOW - 299, item_features)[
        0
    ]
    return dict(zip([*FEATURES, "trait"], row, strict=True))


def test_features_of_a_history_worked_by_hand():
    found = described(
        [
            (-np.inf, [0], 5.0, 0.0),
            (NOW - 45, [0, 1], 10.0, 0.0),
            (NOW - 25, [1, 3, -1], 20.0, 0.0),
            (NOW - 20, [], -5.0, 2.0),
            (NOW - 15, [3], 25.0, 0.0),
            (NOW - 3.1, [1], 10.0, 0.0),
            (NOW - 3, [1, 2], 20.0, 0.0),
        ]
    )
    expected = {
        "days_since_last_purchase": 3,
        "days_since_second_last_visit": 15,
        "days_since_first_purchase": 45,
        "visits": 4,
        "purchases": 6,
        "visits_a_month": 0.4,
        "last_gap_days": 12,
        "median_gap_days": 12,
        "longest_gap_days": 20,
        "gap_irregularity": np.std([20, 10, 12]) / 14,
        "days_until_due": 9,
        "share_of_gaps_ending_in_horizon": 2 / 4,
        "spend_a_month": 8.5,
        "spend_per_purchase": 15,
        "last_items": 2,
        "share_of_units_returned": 0.2,
        "days_since_last_return": 20,
        "distinct_items": 4,
        "share_of_items_bought_again": 5 / 9,
        "trait": 12 / 9,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


@settings(max_examples=60)
@given(PASTS, FUTURES, PASTS)
def test_neither_the_future_nor_the_batch_changes_a_score(shopper_scorer, past, future, neighbour):
    alone = shopper_scorer.score(histories_of(past), np.array([NOW]), explain=True)
    crowd = histories_of(neighbour, past + future, neighbour + future)
    together = shopper_scorer.score(crowd, np.array([NOW - 9, NOW, NOW + 900]), explain=True)
    assert 0 <= alone.probabilities[0] <= 1
    assert [part[0] for part in alone] == [part[1] for part in together]


def test_only_the_newest_entries_count():
    newest = visits(NOW - np.arange(limits.HISTORY)[::-1])
    np.testing.assert_equal(described(visits([NOW - 900]) + newest + visits([NOW + 1])), described(newest))
    assert described(newest)["visits"] == limits.HISTORY


def test_item_traits_know_nothing_of_later_days():
    rng = np.random.default_rng(0)
    days, shoppers = np.sort(rng.uniform(0, 200, 2_000)), rng.integers(100, size=2_000)
    baskets = [[item] for item in rng.integers(30, size=2_000)]
    cut = np.searchsorted(days, 120)
    whole, early = sales_of(days, shoppers, baskets), sales_of(days[:cut], shoppers[:cut], baskets[:cut])
    np.testing.assert_array_equal(ItemFeatures(whole, {}, 14).at(120), ItemFeatures(early, {}, 14).at(120))
    assert not np.array_equal(ItemFeatures(whole, {}, 14).at(130), ItemFeatures(early, {}, 14).at(130))
