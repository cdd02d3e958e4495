"""No one buyer takes over a shop."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.recommender.shops import random_baskets, sales_of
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
    """Each item's sales, as the recommender's evidence counts them."""
    limited = limit_repeats(limit_orders(without_catch_alls(sales)))
    return np.bincount(limited.ledger.items, minlength=len(sales.items))


@pytest.mark.parametrize("shopper", [INTRUDER, -1], ids=["one shopper", "anonymous"])
@pytest.mark.parametrize("span", [0.1, 10], ids=["in hours", "in days"])
def test_a_flood_counts_as_a_few_orders(shopper, span):
    flooded = shop_with([[0, *OWN]] * 500, np.linspace(99.9 - span, 99.9, 500), shopper)
    assert len(limit_orders(flooded).ledger) <= len(BASKETS) + 20
    assert counted(flooded)[OWN].max() <= 6


def test_a_shopper_who_varies_and_spreads_the_flood_gains_nothing():
    baskets = [[*basket, *OWN] for basket in random_baskets(500, ITEMS, 4, seed=1)]
    assert counted(shop_with(baskets, np.linspace(0, 99.9, 500), INTRUDER))[OWN].max() <= 6


def test_an_undated_burst_is_limited_too():
    assert counted(sales_of([*BASKETS, *[OWN] * 500]))[OWN].max() <= 3


def test_a_launch_and_a_lasting_favourite_count_in_full():
    launch = shop_with([OWN] * 300, np.full(300, 99.9), INTRUDER + np.arange(300))
    favourite = shop_with([OWN] * 2_000, np.linspace(0, 99.9, 2_000), -1)
    assert (counted(launch)[OWN].tolist(), counted(favourite)[OWN].tolist()) == ([300] * 2, [2_000] * 2)


def test_a_shop_of_wholesalers_loses_nothing():
    shoppers = np.tile(np.arange(25), 100)
    sales = sales_of([[2 * s, 2 * s + 1] for s in shoppers], np.repeat(np.arange(0, 300, 3), 25), shoppers)
    assert counted(sales).tolist() == [100] * 50


def test_a_catch_all_customer_becomes_anonymous_and_keeps_its_orders():
    baskets = [[*basket, OWN[0]][n % 2 :] for n, basket in enumerate(random_baskets(1_000, ITEMS, 3, seed=1))]
    baskets = [basket if n % 4 < 2 else basket[:1] for n, basket in enumerate(baskets)]
    sales = shop_with(baskets, np.linspace(0, 99.9, 1_000), INTRUDER)
    shoppers = without_catch_alls(sales).ledger.shopper
    assert set(sales.ledger.shopper) - set(shoppers) == {INTRUDER}
    assert counted(sales)[OWN[0]] > 0.9 * np.count_nonzero(sales.ledger.items == OWN[0])


@given(
    st.lists(
        st.tuples(st.sets(st.integers(0, 3), min_size=1), st.integers(0, 2), st.integers(-1, 30)), min_size=1
    )
)
def test_every_shopper_keeps_an_order_and_nothing_is_invented(orders):
    baskets, days, shoppers = zip(*sorted(orders * 8, key=lambda order: order[1]), strict=True)
    sales = sales_of([sorted(basket) for basket in baskets], days, shoppers)
    limited = limit_repeats(limit_orders(sales)).ledger.purchases()
    assert set(limited.shopper) >= set(shoppers) - {-1}
    assert (counted(sales) <= np.bincount(sales.ledger.items)).all()
