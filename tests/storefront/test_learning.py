"""Planted substitutes, variants and prices must be found."""

from collections import Counter

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from app.baskets.item_index import ItemIndex
from app.baskets.prices import UsualPrices
from app.baskets.recommender.scorer import DefaultRecommender
from app.baskets.similar.substitutes import Substitutes
from app.database.bulk import training_data_from_lines
from benchmarks.storefront import clothes
from training.baskets.config import RecommenderConfig
from training.baskets.recommender.trainer import train_recommender
from training.baskets.similar import fit_similar
from training.run import Run

QUICK = RecommenderConfig(head_carts=2_000)


def test_a_planted_substitute_beats_the_complements_with_no_names_or_prices(grocer):
    meals, item = grocer.meals.values(), pl.col("item").cast(pl.String)
    every_other = pl.col("transaction_id").cast(pl.String).str.contains("[02468]$")
    twins = {meal[0]: f"{number:02}" for number, meal in enumerate(meals)}
    sales = training_data_from_lines(
        grocer.lines.with_columns(item=pl.when(every_other).then(item.replace(twins)).otherwise(item))
    )
    trained, item_index = train_recommender(sales, {}, QUICK, Run()).bundle, ItemIndex(sales.items, {})
    recommender = DefaultRecommender(trained, item_index)
    vectors = fit_similar(sales, trained.parts["autoencoder"].arrays["vectors"], np.random.default_rng(0))
    substitutes = Substitutes(vectors, item_index, recommender.demand, recommender.graph)

    def highest(item, others):
        return substitutes.scores(item_index.code[item], item_index.codes(others)).max()

    assert (
        sum(highest(first, [twins[first]]) > highest(first, rest) for first, *rest in meals) >= len(meals) - 2
    )


def test_a_new_or_sold_out_item_has_substitutes_by_its_name(lists):
    changes = {
        "rye": {"name": "Rye flour 1 kg", "category": "Baking", "price": 1.5},
        "flour": {"available": False, "group": "wheat"},
        "flour-2": {"name": "Flour 2 kg", "category": "Baking", "price": 1.5, "group": "wheat"},
        "stand": {"name": "Sweetheart cakestand"},
        "tiers": {"name": "Retro cake stand"},
    }
    shop = lists.under({}, changes)
    assert [next(iter(shop.similar(item))) for item in ("flour", "rye", "stand")] == [
        "rye",
        "flour-2",
        "tiers",
    ]
    assert next(iter(shop.similar("flour", variants=True))) == "flour-2"
    assert shop.similar("nothing of the kind") == {}


def test_a_rare_size_learns_from_its_siblings():
    shop = clothes.simulate(products=150, orders=2_000)
    alone, together = (clothes.partners_found(shop, groups, QUICK) for groups in (False, True))
    rare = ("XXS", "XS", "XXL", "3XL")
    assert np.mean([together[size] - alone[size] for size in rare]) > 0.05


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 5), st.sampled_from([np.nan, 0, 1.1, 2.55, 3]))))
def test_the_usual_price_is_what_most_recent_buyers_paid(lines):
    items, buyers, prices = np.array(lines, float).reshape(-1, 3).T
    usual = UsualPrices.of(
        items.astype(np.int32), buyers.astype(np.int32), prices.astype(np.float32), 3, recent=4
    )
    for item in range(3):
        newest = {}
        for _, buyer, price in reversed([line for line in lines if line[0] == item and line[2] > 0]):
            newest.setdefault(buyer, price)
        [expected] = Counter(list(newest.values())[:4]).most_common(1) or [(0, 0)]
        assert (usual.prices[item], usual.buyers[item]) == expected
