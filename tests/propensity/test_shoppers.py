"""Training on stored history must find what was planted in it."""

import json

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from app.core.catalogue import Item
from app.core.errors import NotEnoughData
from app.propensity.shoppers import ShopperScorer
from tests.propensity.shops import QUICK, START, histories_of, sales_of, steady_visits, visits
from training.propensity.config import PaperPropensityConfig
from training.propensity.shoppers import train_shoppers
from training.propensity.snapshots import Snapshots
from training.run import Run


@pytest.fixture
def clock(grocery_sales):
    return grocery_sales.baskets.day[-1]


def chances(scorer, as_of, *shoppers):
    return scorer.score(histories_of(*shoppers), np.full(len(shoppers), as_of)).probabilities


def score_everyone(trained, sales):
    histories = sales.baskets.by_shopper()
    return ShopperScorer(trained.bundle).score(histories, np.full(len(histories), sales.baskets.day[-1]))


def test_it_beats_the_baselines_on_a_later_snapshot(shopper_model):
    metrics = json.loads(json.dumps(shopper_model.metrics, allow_nan=False))
    own, linear = metrics["network"], metrics["logistic_regression"]
    assert "earlier" in metrics["held_out"]["method"]
    assert own["auc"] > max(0.8, linear["auc"])
    assert own["log_loss"] < linear["log_loss"] < metrics["base_rate"]["log_loss"]
    assert own["predicted_over_observed"] == pytest.approx(1, abs=0.15)
    assert own["learning_curve"][-1]["held_out_loss"] < own["learning_curve"][0]["held_out_loss"]
    assert metrics["dropout_twin"] is None


def test_a_regular_is_likeliest_when_due(shopper_scorer, clock):
    rhythm = clock - 11 * np.arange(14)[::-1]
    just_been, due, gone = chances(shopper_scorer, clock, *(visits(rhythm - ago) for ago in (0.5, 9, 55)))
    assert due > just_been + 0.25
    assert due > gone + 0.4


def test_the_lapsed_score_low_and_the_kinds_keep_their_order(shopper_model, grocery, grocery_sales):
    known = grocery.lines.filter(status="sale").select("shopper_id").drop_nulls().unique()
    people = known.join(grocery.shoppers, "shopper_id").sort("shopper_id")
    scores = score_everyone(shopper_model, grocery_sales).probabilities
    lapsed, kinds = people["lapsed"].to_numpy(), people["kind"].to_numpy()
    assert roc_auc_score(~lapsed, scores) > 0.9
    family, student, rare = (
        scores[~lapsed & (kinds == k)].mean() for k in ("family", "student", "occasional")
    )
    assert family > student > rare


def test_the_long_gone_fade_away(shopper_scorer, clock):
    for history in (visits([clock - 150]), visits(clock - np.arange(0, 150, 3)[::-1])):
        later = [chances(shopper_scorer, clock + 365 * years, history)[0] for years in (1, 3, 30)]
        assert 0.05 > later[0] > later[1] > later[2] > 0


def test_shoppers_with_no_dated_purchase_score_low(shopper_scorer, clock):
    returns_only = [(clock - 2, [], -4.0, 1.0)]
    assert (
        chances(shopper_scorer, clock, [], visits([-np.inf] * 3), returns_only, visits([clock + 1])).max()
        < 0.1
    )
    assert len(chances(shopper_scorer, clock)) == 0


def test_reasons_name_the_absence_in_days(shopper_scorer, clock):
    history = histories_of(visits(clock - 400 - 7 * np.arange(20)[::-1]))
    reasons = shopper_scorer.score(history, np.array([clock]), explain=True).because[0]
    absence = next(reason for reason in reasons if reason.feature == "days_since_last_purchase")
    assert absence.value == 400
    assert absence.effect < 0


def test_segments_cover_the_shoppers_and_differ(shopper_model):
    segments = shopper_model.metrics["segments"]
    assert sum(segment["size"] for segment in segments) == shopper_model.metrics["held_out"]["rows"]
    assert segments[0]["purchase_rate"] > segments[-1]["purchase_rate"] + 0.4
    assert all(segment["features"][0]["feature"] in segment["description"] for segment in segments)


@pytest.mark.parametrize("catalogue", [{}, {"item000": Item(category="Baby")}])
def test_what_was_bought_counts(catalogue):
    # Everyone comes once. Only the buyers of item 0 come again, some three weeks later.
    rng = np.random.default_rng(0)
    first, item = START + rng.uniform(0, 240, 1_200), rng.integers(3, size=1_200)
    again = np.flatnonzero((item == 0) & (first < START + 220))
    days, shoppers = np.r_[first, first[again] + 20], np.r_[np.arange(1_200), again]
    sales = sales_of(days, shoppers, [[code] for code in item] + [[3]] * len(again))
    scorer = ShopperScorer(train_shoppers(sales, catalogue, 30, QUICK, Run()).bundle)
    newcomers = ([(days.max() - 5, [code], 1.0, 0.0)] for code in (0, 1))
    parent, other = chances(scorer, days.max(), *newcomers)
    assert parent > 0.7 > 0.2 > other


@pytest.mark.parametrize(
    "busy", [lambda t: 1 - 0.8 * t, lambda t: 0.2 + 0.8 * t, lambda t: np.where(t < 0.8, 1, 0.4)]
)
def test_probabilities_follow_a_drifting_shop(busy):
    days, shoppers = steady_visits(2_000, 330, busy)
    past = days <= START + 300
    sales = sales_of(days[past], shoppers[past])
    known = np.unique(shoppers[past])
    predicted = score_everyone(train_shoppers(sales, {}, 30, QUICK, Run()), sales).probabilities[known].sum()
    assert predicted / np.isin(known, shoppers[~past]).sum() == pytest.approx(1, abs=0.15)


def test_a_label_is_a_purchase_after_the_snapshot_and_within_the_horizon():
    ends = {"on the day": 90, "just after": 90.01, "last moment": 100}
    days = [*np.zeros(18), *np.repeat(list(ends.values()), 6), 95]
    sales = sales_of(START + np.array(days), [*range(18), *range(18), 0], [[0]] * 36 + [[]])
    examples = Snapshots(sales, {}, 10).examples(10_000, Run())
    assert examples.labels[examples.periods == 0].tolist() == [False] * 6 + [True] * 12


@pytest.mark.parametrize(
    ("days", "shoppers", "cure"),
    [
        ([], [], "--column shopper_id"),
        (START + np.arange(90), [-1] * 90, "--column shopper_id"),
        ([-np.inf] * 90, np.arange(90) % 30, "--column time"),
        (START + np.arange(25), np.arange(25) % 8, "--horizon-days 8"),
        (START + np.arange(90), np.arange(90), "longer --horizon-days"),
        (START + np.arange(900) / 10, np.arange(900) % 30, "shorter --horizon-days"),
        (START + np.arange(90), np.arange(90) % 2, "Import more orders"),
    ],
)
def test_too_little_history_names_the_cure(days, shoppers, cure):
    with pytest.raises(NotEnoughData, match=cure):
        train_shoppers(sales_of(days, shoppers), {}, 30, QUICK, Run())


@pytest.mark.parametrize("config", [QUICK, PaperPropensityConfig("3x3", epochs=2)])
@pytest.mark.parametrize(("span", "stray"), [(45, 0), (120, 3_000), (120, -3_000), (120, -np.inf)])
def test_a_small_or_odd_shop_still_trains(config, span, stray):
    days, shoppers = steady_visits(80, span, np.ones_like)
    sales = sales_of(np.append(days, START + stray), np.append(shoppers, 0))
    trained = train_shoppers(sales, {}, 30, config, Run())
    json.dumps([trained.metrics, trained.bundle.values], allow_nan=False)
    assert np.isfinite(score_everyone(trained, sales).probabilities).all()
