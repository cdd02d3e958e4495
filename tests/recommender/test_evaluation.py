"""The evaluation, against recommenders whose figures are known."""

import numpy as np
import pytest

from app.baskets.query import Ranking
from tests.recommender.shops import baskets_of, joined
from training.baskets.evaluation import evaluate, summarize
from training.run import Run


class Partner:
    """Knows that items 2n and 2n + 1 go together, and lists the partner after some items that never sell."""

    def __init__(self, misses, probability):
        self.misses, self.probability = list(range(40, 40 + misses)), probability

    def recommend(self, queries, histories, now):
        lists = [self.misses + [item ^ 1 for item in q.cart if item ^ 1 not in q.cart] for q in queries]
        return [
            Ranking(np.array(items), np.full(len(items), self.probability), True, False) for items in lists
        ]


def pairs(count, shoppers=None):
    return baskets_of([[2 * n % 40, 2 * n % 40 + 1] for n in range(count)], np.arange(count), shoppers)


def test_a_perfect_recommender_and_the_baselines():
    metrics = evaluate(Partner(0, 0.5), *joined(pairs(200), pairs(400)), 50, Run())
    assert metrics["anonymous"].pop("calibration") == [{"predicted": 0.5, "observed": 1}] * 10
    values = {name: figure["value"] for name, figure in metrics["anonymous"].items()}
    assert values == {"ndcg": 1, "recall": 1, "hit_rate": 1, "coverage": 0.8, "predicted_over_observed": 0.5}
    assert metrics["shopper_known"] is None
    assert metrics["pair_rules"]["ndcg"]["value"] == 1
    recall = metrics["popularity"]["recall"]
    assert recall["low"] < 10 / 40 < recall["high"] < 0.35
    assert metrics["popularity"]["hit_rate"]["value"] == recall["value"]  # one item is hidden
    assert "400 later baskets" in summarize(metrics)[0]


def test_a_hit_in_third_place_is_worth_half():
    metrics = evaluate(Partner(2, 0.2), *joined(pairs(20, [0] * 20), pairs(2_000, [0] * 2_000)), 50, Run())
    assert metrics["shopper_known"]["ndcg"]["value"] == 0.5
    # Half of the carts are finished: they predict 0.4 and hit nothing, and the others 0.6 and hit once.
    assert metrics["anonymous"]["predicted_over_observed"]["value"] == pytest.approx(1, abs=0.06)


def test_single_items_measure_nothing_and_say_so():
    metrics = evaluate(Partner(1, 0.5), *joined(pairs(20), baskets_of([[0], [], [2]])), 50, Run())
    assert set(metrics["anonymous"].values()) == {None}
    assert "not evaluated" in summarize(metrics)[0]
