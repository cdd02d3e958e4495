"""Catalogue items that have never sold."""

import numpy as np
import pytest

from app.baskets.item_index import ItemIndex
from app.baskets.query import Reason
from app.baskets.recommender.scorer import DefaultRecommender
from app.core.catalogue import Item
from tests.recommender.shops import history_of, query


@pytest.fixture
def stock(trained, sales, catalogue):
    def stocked(additions):
        item_index = ItemIndex(sales.items, catalogue | additions)
        return DefaultRecommender(trained.bundle, item_index), item_index

    return stocked


@pytest.fixture
def twins(stock, sales, catalogue, meals):
    """A new variety of each meal's first item."""
    entries = [catalogue[sales.items[meal[0]]] for meal in meals]
    recommender, item_index = stock(
        {f"new{n}": e._replace(name=f"Deluxe {e.name}") for n, e in enumerate(entries)}
    )
    return recommender, [(item_index.code[f"new{n}"], meal) for n, meal in enumerate(meals)]


def test_in_a_cart_it_brings_what_its_kind_brings(twins):
    recommender, pairs = twins
    answers = recommender.recommend([query([new]) for new, _ in pairs], None, 0)
    found = [np.isin(meal[1:], answer.items).mean() for answer, (_, meal) in zip(answers, pairs, strict=True)]
    assert all(answer.used_cart for answer in answers)
    assert np.mean(found) > 0.7


def test_it_is_recommended_where_its_kind_is_and_says_why(twins):
    recommender, pairs = twins
    answers = recommender.recommend([query(meal[1:], explain=True) for _, meal in pairs], None, 0)
    reasons = [
        answer.because[answer.items.tolist().index(new)][0] in [Reason(item, False) for item in meal]
        for answer, (new, meal) in zip(answers, pairs, strict=True)
        if new in answer.items
    ]
    assert len(reasons) > 0.4 * len(pairs)
    assert all(reasons)


def test_a_category_alone_is_enough(stock, sales, catalogue):
    recommender, item_index = stock(
        {"new": Item(category=catalogue[sales.items[0]].category), "blank": Item()}
    )
    new, blank = item_index.code["new"], item_index.code["blank"]
    placed, unplaced, both = recommender.recommend(
        [query([new]), query([blank]), query(only=[new, blank])], None, 0
    )
    assert placed.used_cart
    assert not unplaced.used_cart
    assert both.items.tolist() == [new, blank]
    assert both.probabilities[1] < 1e-4


def test_a_shoppers_own_purchases_of_it_count(stock, now):
    recommender, item_index = stock({"blank": Item()})
    history = history_of([[item_index.code["blank"], 0]] * 3, now - np.array([14, 7, 1]))
    assert item_index.code["blank"] in recommender.recommend([query(shopper=0)], history, now)[0].items


def test_a_flood_of_dead_stock_does_not_crowd_out_what_sells(stock, sales, catalogue):
    entries = [catalogue[item] for item in sales.items]
    recommender, item_index = stock({f"dead{n}": entries[n % len(entries)] for n in range(5_000)})
    answer = recommender.recommend([query(k=50)], None, 0)[0]
    assert (answer.items < item_index.trained_count).all()
