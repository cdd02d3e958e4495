"""Training on awkward shops, and the signals that it must find."""

import json
from dataclasses import replace

import numpy as np
import pytest

from app.baskets.item_index import ItemIndex
from app.baskets.recommender.extractor import FeatureExtractor
from app.baskets.recommender.features import DAE
from app.baskets.recommender.scorer import DefaultRecommender
from app.core.errors import BadInput
from app.serving.plan import parse_config
from tests.recommender.shops import history_of, joined, query, random_baskets, sales_of
from training.baskets.config import RecommenderConfig
from training.baskets.evaluation import evaluate
from training.baskets.recommender.forecast import Forecaster, forecast
from training.baskets.recommender.item_features import TrainingWindow, trends
from training.baskets.recommender.trainer import train_recommender
from training.kinds import KINDS
from training.run import Run

BASKETS = random_baskets(100, 30, 6)
SHOPS = {
    "undated": sales_of(BASKETS, None, np.arange(100) % 7),
    "one moment": sales_of(BASKETS, np.zeros(100), np.arange(100) % 7),
    "partly undated": sales_of(BASKETS, [-np.inf] * 70 + list(range(30))),
    "a lone late order": sales_of(BASKETS, [*range(99), 9_000], np.arange(100)),
    "returns between": sales_of([b for basket in BASKETS for b in (basket, basket[:0])], np.arange(200)),
    "the least allowed": sales_of([[0, 1]] + [[0]] * 19),
    "one pair, at the end": sales_of([[0]] * 19 + [[0, 1]]),
    "always the same": sales_of([[0, 1, 2]] * 40, np.arange(40), [0] * 40),
    "nothing sold twice": sales_of(np.arange(400).reshape(-1, 2)),
    "huge baskets": sales_of([*random_baskets(20, 1_200, 1_000), np.arange(1_000)], np.arange(21), [0] * 21),
}


def fit(sales, seed=0):
    trained = train_recommender(sales, {}, RecommenderConfig(), Run(seed))
    return trained, DefaultRecommender(trained.bundle, ItemIndex(sales.items, {}))


def arrays_of(bundle):
    return [*bundle.arrays.values(), *(array for part in bundle.parts.values() for array in arrays_of(part))]


@pytest.mark.parametrize("name", SHOPS)
def test_an_awkward_shop_trains_and_answers(name):
    sales = SHOPS[name]
    trained, recommender = fit(sales)
    json.dumps([trained.metrics, trained.summary], allow_nan=False)
    assert all(np.isfinite(array).all() for array in arrays_of(trained.bundle))
    queries = [query(), query([0], explain=True), query([1], shopper=0, explain=True)]
    for asked, answer in zip(queries, recommender.recommend(queries, history_of([[0, 1]]), 5), strict=True):
        assert len(answer.items) == min(10, len(sales.items) - len(asked.cart))
        assert ((answer.probabilities > 0) & (answer.probabilities <= 1)).all()


def test_a_seed_fixes_the_result():
    first, again, other = (arrays_of(fit(SHOPS["undated"], seed)[0].bundle) for seed in (1, 1, 2))
    assert all(map(np.array_equal, first, again))
    assert not all(map(np.array_equal, first, other))


@pytest.mark.parametrize("planted", [True, False])
def test_a_few_hundred_orders_are_no_worse_than_popularity(sales, planted):
    """With nothing planted popularity is the best there is, and the model may only fall short by a little."""
    purchases = sales.baskets.purchases()
    baskets = (
        np.split(purchases.items, purchases.starts[1:-1])[:1_000] if planted else random_baskets(1_000, 80, 8)
    )
    seen = np.concatenate(baskets[:300])
    shop = sales_of([basket[np.isin(basket, seen)] for basket in baskets])
    past, later = map(shop.baskets.take, np.split(np.arange(1_000), [300]))
    _, recommender = fit(replace(shop, baskets=past, prices=shop.prices[: len(seen)]))
    metrics = evaluate(recommender, *joined(past, later), len(shop.items), Run())
    assert metrics["anonymous"]["ndcg"]["value"] > metrics["popularity"]["ndcg"]["high" if planted else "low"]


def test_the_stored_figures_come_from_baskets_that_nothing_was_fitted_on():
    """The newest tenth pairs items as never before, so only a model that saw it could find those pairs."""
    old, new = [[n % 40, 40 + n % 40] for n in range(900)], [[n % 20, 20 + n % 20] for n in range(100)]
    trained, recommender = fit(sales_of(old + new))
    assert trained.metrics["anonymous"]["ndcg"]["value"] < 0.2
    assert 20 in recommender.recommend([query([0], k=2)], None, 0)[0].items


def test_the_auto_encoder_alone_finds_the_meals(trained, item_index, meals):
    extractor, found = FeatureExtractor(trained.bundle, item_index), []
    for meal in meals:
        listed = extractor.read([query(meal[:-1], k=1_000)], None, 0)
        found.append(meal[-1] in listed.items[np.argsort(-listed.features[:, DAE])[:5]])
        assert 0.2 < listed.features[:, DAE].sum() < 5, "its shares should sum to about one"
    assert np.mean(found) > 0.8


def test_the_forecast_learns_that_bursts_end():
    """Each item has one burst of two days, and the horizon is ten days."""
    rng, days = np.random.default_rng(0), np.arange(10_000) / 100
    chances = np.where(np.arange(50) == (days // 2)[:, None], 0.8, 0.05)
    whole = TrainingWindow.of(
        sales_of([np.append(np.flatnonzero(row), 50) for row in rng.random(chances.shape) < chances], days)
    )
    item_features = trends(whole)
    predicted = forecast(Forecaster(whole, 1_000, Run()).learn(len(whole)), item_features)
    assert item_features["rate_2"][49] > 0.3
    assert predicted[49] == pytest.approx(0.05, abs=0.03)


@pytest.mark.parametrize("setting", [{"neighbours": 0}, {"ridge": float("nan")}, {"width": 10**6}])
def test_a_setting_out_of_range_is_named(setting):
    with pytest.raises(BadInput, match=next(iter(setting))):
        parse_config({"recommender": setting}, KINDS)
