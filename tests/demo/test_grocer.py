from datetime import timedelta

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.core.lines import LINES
from pannier.demo.grocer import END, simulate


@pytest.fixture(scope="module")
def grocer():
    return simulate()


@pytest.fixture(scope="module")
def baskets(grocer):
    bought = grocer.lines.filter(pl.col("quantity") > 0)
    return bought.group_by("transaction_id").agg(pl.col("shopper_id", "time", "store").first(), "item")


def holding(baskets, item):
    return baskets["item"].list.contains(item)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(1, 30), st.integers(1, 400), st.integers(0, 1000))
def test_any_size_gives_lines_that_the_store_takes(shoppers, days, seed):
    grocer = simulate(shoppers, days, seed)
    lines = grocer.lines
    assert lines.schema == LINES
    assert lines["time"].is_sorted()
    assert END - timedelta(days) <= lines["time"].min() <= lines["time"].max() < END
    assert lines.select(LINES.names()[:6]).n_unique() == lines["transaction_id"].n_unique()
    assert set(lines["item"]) <= set(grocer.catalogue["item"])


def test_the_seed_fixes_the_shop():
    assert simulate(50, 60, 1).lines.equals(simulate(50, 60, 1).lines)
    assert not simulate(50, 60, 1).lines.equals(simulate(50, 60, 2).lines)


def test_an_empty_shop_is_refused():
    with pytest.raises(ValueError, match="at least one shopper"):
        simulate(0)


def test_the_default_shop_has_a_long_tail_guests_returns_and_cancellations(grocer, baskets):
    assert 13_000 < len(baskets) < 18_000
    sold = grocer.lines["item"].value_counts()["count"]
    assert len(sold) == len(grocer.catalogue) > 200
    assert sold.max() > 8 * sold.median()
    assert 0.05 < baskets["shopper_id"].is_null().mean() < 0.15
    assert 0 < (grocer.lines["status"] == "cancelled").mean() < 0.02
    assert 0 < (grocer.lines["quantity"] < 0).mean() < 0.01


def test_meals_go_together(grocer, baskets):
    assert {"flour", "eggs", "sugar"} <= set(grocer.meals["cake"])
    for first, *rest in grocer.meals.values():
        with_first = baskets.filter(holding(baskets, first))
        for item in rest:
            assert holding(with_first, item).mean() > 1.5 * holding(baskets, item).mean()


def test_shoppers_keep_to_their_favourites_and_rhythms(grocer, baskets):
    visits = baskets.join(grocer.shoppers, "shopper_id")
    assert visits["item"].list.set_intersection(visits["favourites"]).list.len().mean() > 1.9
    rhythms = visits.group_by("shopper_id").agg(
        pl.col("interval_days").first(), gap=pl.col("time").sort().diff().dt.total_days().mean()
    )
    assert rhythms.drop_nulls().select(pl.corr("interval_days", "gap", method="spearman")).item() > 0.85


def test_lapsed_shoppers_stay_away(grocer, baskets):
    recent = baskets.filter(pl.col("time") > END - timedelta(21))["shopper_id"].drop_nulls().implode()
    seen = grocer.shoppers.group_by("lapsed").agg(pl.col("shopper_id").is_in(recent).mean())
    assert dict(seen.rows())[True] < 0.1 < 0.7 < dict(seen.rows())[False]


def test_seasons_and_stores_show_in_the_sales(grocer, baskets):
    for item, months in grocer.seasons.items():
        assert set(baskets.filter(holding(baskets, item))["time"].dt.month()) <= set(months)
    crisps = dict(baskets.group_by("store").agg(pl.col("item").list.contains("crisps").mean()).rows())
    assert crisps["station"] > 1.3 * crisps["retail-park"]
