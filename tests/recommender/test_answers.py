"""What a recommender trained on the simulated grocer answers."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.artifacts.folder import read_folder, write_folder
from app.baskets.item_index import ItemIndex
from app.baskets.query import Reason
from app.baskets.recommender.scorer import DefaultRecommender
from app.core.catalogue import Item
from tests.recommender.shops import history_of, query
from training.baskets.recommender.partial_baskets import HistoryLookup, draw

some_items = st.sets(st.integers(0, 199), max_size=150)


def ask(recommender, cart=(), history=None, now=0.0, **options):
    return recommender.recommend([query(cart, shopper=0 if history else -1, **options)], history, now)[0]


def chance(recommender, item, cart=(), history=None, now=0.0):
    return ask(recommender, cart, history, now, only=[item]).probabilities[0]


@pytest.fixture(scope="module")
def requests(sales):
    """Carts from the newest purchases. Some come from guests."""
    baskets = sales.baskets.purchases()
    entries = np.arange(len(baskets) - 200, len(baskets))
    partials = draw(baskets, entries, baskets.sizes[entries] // 2, np.random.default_rng(0))
    return HistoryLookup(baskets).known(partials, 10)


def test_half_a_meal_brings_the_rest(recommender, meals):
    found = [np.isin(meal[2:], ask(recommender, meal[:2]).items).mean() for meal in meals if len(meal) > 2]
    assert np.mean(found) > 0.9


def test_held_out_figures_beat_the_baselines_and_are_calibrated(trained):
    metrics = trained.metrics
    assert metrics["shopper_known"]["ndcg"]["low"] > metrics["anonymous"]["ndcg"]["high"]
    assert metrics["anonymous"]["ndcg"]["low"] > metrics["popularity"]["ndcg"]["high"]
    assert metrics["anonymous"]["ndcg"]["value"] > metrics["pair_rules"]["ndcg"]["value"]
    for audience in ("anonymous", "shopper_known"):
        assert metrics[audience]["predicted_over_observed"]["value"] == pytest.approx(1, abs=0.15)


def test_an_empty_cart_gives_the_chance_of_being_in_a_purchase(recommender, sales, item_index):
    answer = ask(recommender, k=1_000)
    assert not answer.used_cart
    assert not answer.used_history
    recent = sales.baskets.purchases().matrix(len(item_index.items))[-2_000:].mean(0)[answer.items]
    for part in (slice(10), slice(10, 120), slice(120, None)):
        assert answer.probabilities[part].sum() == pytest.approx(recent[part].sum(), rel=0.3)


def test_only_items_in_season_are_offered(recommender, grocer, item_index):
    def chances(in_december):
        items = (item for item, months in grocer.seasons.items() if (12 in months) == in_december)
        return ask(recommender, only=item_index.codes(items)).probabilities

    assert np.median(chances(True)) > 5 * np.median(chances(False))


@settings(max_examples=60)
@given(some_items, st.integers(1, 1_000), some_items, st.none() | some_items, some_items, st.booleans())
def test_an_answer_is_as_long_as_the_filters_allow(trained, sales, cart, k, banned, only, sold_out, known):
    item_index = ItemIndex(sales.items, {sales.items[code]: Item(available=False) for code in sold_out})
    history = history_of([[1, 2, -1, -1], [], [2, 150]], [-np.inf, 3, 4]) if known else None
    answer = ask(
        DefaultRecommender(trained.bundle, item_index), cart, history, 5, k=k, banned=banned, only=only
    )
    allowed = (set(range(len(sales.items))) if only is None else only) - cart - banned - sold_out
    assert len(set(answer.items)) == len(answer.items) == min(k, len(allowed))
    assert set(answer.items) <= allowed
    assert ((answer.probabilities > 0) & (answer.probabilities <= 1)).all()
    order = list(zip(-answer.probabilities, answer.items, strict=True))
    assert order == sorted(order)


def test_filters_and_k_leave_a_probability_alone(recommender, meals):
    cart = meals[0][:2]
    whole = ask(recommender, cart, k=1_000)
    assert ask(recommender, cart).items.tolist() == whole.items[:10].tolist()
    assert ask(recommender, cart, banned=whole.items[:1]).probabilities == pytest.approx(
        whole.probabilities[1:11], rel=1e-4
    )
    assert chance(recommender, whole.items[-1], cart) == pytest.approx(whole.probabilities[-1], rel=1e-4)


def test_an_answer_does_not_depend_on_its_batch_or_thread(recommender, requests):
    queries, histories, now = requests
    together = recommender.recommend(queries, histories, now)
    with ThreadPoolExecutor(4) as pool:
        alone = pool.map(lambda one: recommender.recommend([one], histories, now)[0], queries)
    assert {answer.used_history for answer in together} == {True, False}
    for one, other in zip(together, alone, strict=True):
        assert set(one.items) == set(other.items)
        assert one.probabilities == pytest.approx(other.probabilities, rel=1e-4)


def test_a_stored_version_answers_the_same(trained, recommender, item_index, requests, tmp_path):
    write_folder(tmp_path / "version", trained.bundle, {}, None)
    loaded = DefaultRecommender(read_folder(tmp_path / "version")[0], item_index)
    for one, other in zip(recommender.recommend(*requests), loaded.recommend(*requests), strict=True):
        assert one.probabilities == pytest.approx(other.probabilities, rel=1e-4)


def test_fresh_purchases_of_a_new_shopper_shape_the_answer(recommender, now):
    ranked = ask(recommender, k=1_000).items
    rare, usual = ranked[150], list(ranked[:4])
    days = [now - 14, now - 7, now - 1]
    before = chance(recommender, rare, history=history_of([usual] * 3, days), now=now)
    once = chance(recommender, rare, history=history_of([usual, usual, [*usual, rare]], days), now=now)
    always = ask(recommender, history=history_of([[*usual, rare]] * 3, days), now=now)
    assert once > 2 * before
    assert always.used_history
    assert rare in always.items


@pytest.mark.parametrize(("days", "now"), [(None, -np.inf), (None, 20_000), ([-np.inf, 0, 0], 90_000)])
def test_undated_and_ancient_histories_still_count(recommender, days, now):
    rare = ask(recommender, k=1_000).items[150]
    assert rare in ask(recommender, history=history_of([[rare, 0]] * 3, days), now=now).items


def test_a_shopper_who_only_returned_things_is_anonymous(recommender, now):
    answer = ask(recommender, [3], history_of([[]], [now]), now)
    assert not answer.used_history
    assert answer.items.tolist() == ask(recommender, [3]).items.tolist()


def test_explanations_name_the_meal_and_the_habit(recommender, sales, meals, now):
    meal = max(meals, key=len)
    # Chosen from the orders, since the networks' weights differ between processors.
    holds = sales.baskets.purchases().matrix(len(sales.items)).toarray() > 0
    rate, with_meal = holds.mean(0), holds[holds[:, meal[2]]].mean(0)
    others = [item for item in np.argsort(-rate, kind="stable")[120:] if all(item not in m for m in meals)]
    bystander, habit = [int(item) for item in others if with_meal[item] < rate[item]][:2]
    history = history_of([[habit]] * 4, now - np.array([21, 14, 7, 1]))
    answer = ask(recommender, [*meal[:2], bystander], history, now, explain=True)
    because = dict(zip(answer.items, answer.because, strict=True))
    assert set(because[meal[2]]) == {Reason(item, False) for item in meal[:2]}
    assert because[habit][0] == Reason(habit, True)
    assert ask(recommender, explain=True).because == [[]] * 10
    assert ask(recommender, meal, only=[], explain=True).because == []
    assert ask(recommender, meal).because is None
