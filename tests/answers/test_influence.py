"""No one buyer takes over a shop."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.recommender.shops import random_baskets, sales_of
from training.baskets.items import count_buyers
from training.influence import limit_orders, limit_repeats, without_catch_alls

ITEMS, OWN = 50, [50, 51]
BASKETS = random_baskets(1_500, ITEMS, 6)
DAYS = np.linspace(0, 100, len(BASKETS), endpoint=False)
SHOPPERS = np.random.default_rng(0).integers(-200, 600, len(BASKETS)).clip(-1)
INTRUDER = 600


def shop_with(baskets, days, shopper):
    all_days = np.concatenate([DAYS, days])
    shoppers = np.concatenate([SHOPPERS, np.broadcast_to(shopper, len(baskets))])
    return sales_of([*BASKETS, *baskets], all_days, shoppers).take(np.argsort(all_days, kind="stable"))


def counted(sales):
    """Each item's sales, as the recommender's neighbours count them."""
    limited = limit_repeats(limit_orders(without_catch_alls(sales)))
    return np.bincount(limited.baskets.items, minlength=len(sales.items))


@pytest.mark.parametrize("shopper", [INTRUDER, -1], ids=["one shopper", "anonymous"])
@pytest.mark.parametrize("span", [0.1, 10], ids=["in hours", "in days"])
def test_a_flood_counts_as_a_few_orders(shopper, span):
    flooded = shop_with([[0, *OWN]] * 500, np.linspace(99.9 - span, 99.9, 500), shopper)
    assert len(limit_orders(flooded).baskets) <= len(BASKETS) + 20
    assert counted(flooded)[OWN].max() <= 6


def test_a_shopper_who_varies_and_spreads_the_flood_gains_nothing():
    baskets = [[*basket, *OWN] for basket in random_baskets(500, ITEMS, 4, seed=1)]
    assert counted(shop_with(baskets, np.linspace(0, 99.9, 500), INTRUDER))[OWN].max() <= 6


@pytest.mark.parametrize(
    ("baskets", "shopper"),
    [([OWN] * 500, -1), ([OWN, OWN, [0, 1], [2, 3]] * 125, INTRUDER)],
    ids=["anonymous", "as a till"],
)
def test_a_flood_that_lasts_a_month_is_limited_too(baskets, shopper):
    assert counted(shop_with(baskets, np.linspace(70, 99.9, 500), shopper))[OWN].max() <= 6


def test_an_undated_burst_is_limited_too():
    assert counted(sales_of([*BASKETS, *[OWN] * 500]))[OWN].max() <= 3


def test_a_launch_and_a_lasting_favourite_count_in_full():
    launch = shop_with([OWN] * 300, np.full(300, 99.9), INTRUDER + np.arange(300))
    favourite = shop_with([OWN, OWN, OWN, [0, *OWN]] * 500, np.linspace(0, 99.9, 2_000), -1)
    assert (counted(launch)[OWN].tolist(), counted(favourite)[OWN].tolist()) == ([300] * 2, [2_000] * 2)


def test_a_shop_of_wholesalers_loses_nothing():
    shoppers = np.tile(np.arange(25), 100)
    sales = sales_of([[2 * s, 2 * s + 1] for s in shoppers], np.repeat(np.arange(0, 300, 3), 25), shoppers)
    assert counted(sales).tolist() == [100] * 50


@pytest.mark.parametrize(
    "days", [np.linspace(0, 99.9, 400), np.repeat(np.arange(0, 98, 7), 29)[:400]], ids=["daily", "weekly"]
)
def test_a_catch_all_customer_becomes_anonymous_and_is_few_buyers(days):
    baskets = random_baskets(400, ITEMS, 3, seed=1)
    baskets[:33] = [[0, OWN[0]]] * 3 + [[n, OWN[1]] for n in range(30)]
    sales = shop_with(baskets, days, INTRUDER)
    assert set(sales.baskets.shopper) - set(without_catch_alls(sales).baskets.shopper) == {INTRUDER}
    assert (counted(sales)[OWN].tolist(), count_buyers(sales)[OWN].tolist()) == ([3, 30], [1, 4])


@given(
    st.lists(
        st.tuples(st.sets(st.integers(0, 3), min_size=1), st.integers(0, 2), st.integers(-1, 30)), min_size=1
    )
)
def test_every_shopper_keeps_an_order_and_nothing_is_invented(orders):
    baskets, days, shoppers = zip(*sorted(orders * 8, key=lambda order: order[1]), strict=True)
    sales = sales_of([sorted(basket) for basket in baskets], days, shoppers)
    limited = limit_repeats(limit_orders(sales)).baskets.purchases()
    assert set(limited.shopper) >= set(shoppers) - {-1}
    assert (counted(sales) <= np.bincount(sales.baskets.items)).all()
