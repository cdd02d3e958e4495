import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.baskets.item_index import ItemIndex
from app.baskets.paper.recommender import PaperRecommender
from app.baskets.query import Query
from app.core.catalogue import Item

CATALOGUE = {
    "milk": Item(available=False),
    "lager": Item(recommendable=False),
    "new": Item(),
    "newer": Item(),
}
NAMES = st.sets(st.sampled_from([*CATALOGUE, "flour", "eggs", "sugar", "bread", "tea"]))


@pytest.fixture(scope="module")
def item_index(sales):
    return ItemIndex(sales.items, CATALOGUE)


@pytest.fixture(scope="module")
def recommender(trained, item_index):
    return PaperRecommender(trained.bundle, item_index)


@pytest.fixture(scope="module")
def ask(recommender, item_index):
    def ask(cart, k=10, banned=(), only=None, explain=False):
        only = None if only is None else item_index.codes(only)
        query = Query(item_index.codes(cart), k, item_index.codes(banned), only, explain=explain)
        return recommender.recommend([query], None, 0)[0]

    return ask


def test_it_completes_the_planted_meals(ask, grocer, item_index):
    found = [item_index.code[first] in ask(rest, k=3).items for first, *rest in grocer.meals.values()]
    assert np.mean(found) > 0.8


def test_it_names_the_cart_items_that_raised_a_recommendation(ask, item_index):
    ranking = ask(["flour", "sugar", "tortillas", "new"], only=["eggs", "salsa", "newer"], explain=True)
    because = {
        item_index.items[item]: [item_index.items[reason.item] for reason in reasons]
        for item, reasons in zip(ranking.items, ranking.because, strict=True)
    }
    assert because["salsa"][0] == "tortillas"
    assert because["eggs"][0] in {"flour", "sugar"}
    assert because["newer"] == []


@pytest.mark.parametrize("cart", [[], ["new"]])
def test_a_cart_with_no_trained_item_gets_the_supports(ask, baskets, item_index, cart):
    ranking = ask(cart, k=3, explain=True)
    support = baskets.support(item_index.trained_count)[item_index.eligible[: item_index.trained_count]]
    assert ranking.probabilities.tolist() == sorted(support, reverse=True)[:3]
    assert not ranking.used_cart
    assert ranking.because == [[], [], []]


@settings(derandomize=True, deadline=None)
@given(cart=NAMES, banned=NAMES, only=st.none() | NAMES, k=st.sampled_from([1, 3, 239, 1_000]))
def test_filters_only_remove_items_from_the_full_ranking(ask, item_index, cart, banned, only, k):
    full = ask(cart, 1_000)
    assert {item_index.items[code] for code in full.items} == set(item_index.items) - cart - {"milk", "lager"}
    pairs = list(zip(-full.probabilities, full.items, strict=True))
    assert pairs == sorted(pairs)
    wanted = set(item_index.items if only is None else only) - banned
    expected = [code for code in full.items if item_index.items[code] in wanted][:k]
    assert ask(cart, k, banned, only, explain=True).items.tolist() == expected


def test_a_batch_answers_as_single_requests_do(recommender, item_index):
    queries = [Query(np.arange(n, n + n % 4, dtype=np.int32), 5, item_index.codes([])) for n in range(150)]
    for query, batched in zip(queries, recommender.recommend(queries, None, 0), strict=True):
        (single,) = recommender.recommend([query], None, 0)
        assert batched.probabilities == pytest.approx(single.probabilities, rel=1e-4)
