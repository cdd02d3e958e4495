from datetime import UTC, datetime, timedelta

import pytest

from app.baskets.labels import categories_of
from app.serving.storefront import lists as stage
from app.serving.storefront.requests import RecommendRequest

CART = ["flour", "eggs"]


@pytest.fixture(scope="module")
def order(lists):
    return list(lists.recommend(CART, k=1_000))


def test_a_boost_or_pin_reaches_the_least_likely_items(lists, order):
    rules = {
        "push": {"action": "boost", "factor": 1_000, "items": [order[-10]]},
        "b": {"action": "pin", "position": 2, "items": [order[-1]]},
        "a": {"action": "pin", "position": 2, "items": [order[-2], order[-20]]},
    }
    found = lists.under(rules, spare=1).recommend(CART, k=5)
    assert list(found)[1:3] == [order[-20], order[-1]]
    named = {item: entry.get("rule") for item, entry in found.items()}
    assert named == {order[-20]: "a", order[-1]: "b", order[-10]: "push", order[0]: None, order[1]: None}


def test_what_is_buried_gives_way_to_all_else(lists, order):
    shop = lists.under({"bury": {"action": "boost", "factor": 0.001, "items": order[:100]}}, spare=1)
    assert shop.recommend(CART, k=5).keys().isdisjoint(order[:100])
    assert shop.recommend(CART, candidates=order[:1])[order[0]]["rule"] == "bury"


def test_a_least_probability_still_fills_a_list_that_a_boost_has_crowded(lists, order):
    shop = lists.under({"push": {"action": "boost", "factor": 1_000, "items": order[100:]}}, spare=20)
    least = lists.recommend(CART, k=20)[order[19]]["probability"]
    assert len(shop.recommend(CART, k=3, min_probability=least)) == 3


def test_rules_go_by_the_wall_clock_to_the_end_of_their_last_day(lists, order, monkeypatch):
    shop = lists.under(
        {"r": {"action": "hide", "items": order[:1], "from": "2030-01-10", "until": "2030-01-11"}}
    )
    start = datetime(2030, 1, 10, tzinfo=UTC)
    for seconds, hidden in ((-1, False), (0, True), (2 * 86_400 - 1, True), (2 * 86_400, False)):
        moment = (start + timedelta(seconds=seconds)).timestamp()
        monkeypatch.setattr(stage, "now_us", lambda moment=moment: int(moment * 1e6))
        assert (order[0] not in shop.recommend(CART)) == hidden


def test_a_group_shows_its_likeliest_and_candidates_lift_that(lists, order):
    changes = {item: {"group": "cups"} for item in order[:2]} | {
        item: {"group": "own"} for item in ("flour", order[2])
    }
    shop = lists.under({}, changes)
    assert list(shop.recommend(CART, k=2)) == [order[0], order[3]]
    assert (
        len(shop.recommend(CART, candidates=order[:3])) == len(shop.recommend(CART, k=3, variants=True)) == 3
    )
    hidden = lists.under({"r": {"action": "hide", "items": ["cups"]}}, changes)
    assert hidden.recommend(CART, variants=True).keys().isdisjoint(order[:2])


def test_revenue_and_margin_order_by_money_and_put_the_unknown_last(lists, order):
    changes = {
        item: {"cost": entry.price * (0.1 + len(item) / 30)} for item, entry in lists.catalogue.items()
    }
    changes |= {order[0]: {"cost": None}, order[-1]: {"price": 1e6, "cost": 1.0}}
    shop = lists.under({}, changes, spare=1)
    for rank_by in ("revenue", "margin"):
        assert next(iter(shop.recommend(CART, k=3, rank_by=rank_by))) == order[-1]
    entries = {item: shop.catalogue[item] for item in order}
    found = shop.recommend(CART, k=1_000, rank_by="margin")
    assert list(found)[-1] == order[0]
    gains = [found[i]["probability"] * (entries[i].price - entries[i].cost) for i in list(found)[:-1]]
    assert gains == pytest.approx(sorted(gains, reverse=True), rel=1e-5)


def test_lift_keeps_best_sellers_off_most_pages(lists, simulated):
    def commonest(**options):
        shown = [item for page in lists.catalogue for item in lists.recommend([page], k=3, **options)]
        return max(map(shown.count, set(shown)))

    assert commonest(rank_by="lift") < 0.6 * commonest()
    found = [
        set(meal[1:]) & lists.recommend(meal[:1], k=5, rank_by="lift").keys()
        for meal in simulated.meals.values()
    ]
    assert sum(map(bool, found)) >= 0.8 * len(found)


def test_variety_breaks_up_a_run_of_like_items(lists, order):
    shop = lists.under({}, {item: {"name": f"Jumbo bag {item}", "category": "Bags"} for item in order[:12]})
    bags = [len(shop.recommend(CART, k=6, variety=variety).keys() & order[:12]) for variety in (0, 0.5, 1)]
    assert bags[0] == 6 > bags[1] >= bags[2] == 1


def test_labels_match_in_any_case_and_unknown_ones_are_named(lists):
    shop = lists.under({}, {"kefir": {"tags": ("Straße",), "category": "Fresh > Drinks, Sale"}})
    for category in ("fresh", "FRESH > drinks", "sale"):
        assert list(shop.recommend(categories=[category], tags=["STRASSE"])) == ["kefir"]
    answer = shop.answer(categories=["baking", "Bags"], exclude_categories=["Hats"], tags=["straße", "x"])
    assert (answer["unknown_categories"], answer["unknown_tags"]) == (["Bags", "Hats"], ["x"])
    assert categories_of(r"Tea\, coffee") == {r"Tea\, coffee", "Tea, coffee"}


def test_details_fall_back_on_the_price_of_sales_and_never_hold_a_cost(lists):
    changes = {
        "milk": {"price": None, "cost": 0.77, "url": "/milk"},
        "flour": {"available": False},
        "new": {"name": "New"},
    }
    for public in (False, True):
        answer = lists.under({}, changes).answer(CART, public, candidates=["milk", "new"], details=True)
        milk, new = answer["recommendations"]
        assert (milk["price"], milk["category"], milk["url"], milk["image"]) == (
            1.55,
            "Dairy and eggs",
            "/milk",
            None,
        )
        assert (new["price"], "cost" in milk, answer["unavailable_items"]) == (None, False, ["flour"])


def test_a_price_that_few_paid_is_kept_from_a_public_key(lists):
    prices = lists.bundle.parts["prices"]
    few = prices.plus(arrays={"buyers": prices.arrays["buyers"].clip(max=2)})
    shop = type(lists)(lists.bundle.plus(parts={"prices": few}), lists.catalogue).under(
        {}, {"milk": {"price": None}}
    )
    for public, price in ((False, 1.55), (True, None)):
        assert shop.recommend(public=public, candidates=["milk"], details=True)["milk"]["price"] == price
        assert ("milk" in shop.recommend(public=public, max_price=1.55, k=1_000)) == (not public)


def test_a_new_price_is_filtered_by_without_building_the_index_again(lists):
    shop = lists.under()
    shop.model.for_public()
    changed = {"milk": shop.catalogue["milk"]._replace(price=500.0)}
    assert shop.model.with_catalogue(shop.catalogue | changed, changed) is shop.model
    assert [list(shop.recommend(public=public, min_price=400)) for public in (False, True)] == [["milk"]] * 2


@pytest.mark.parametrize(
    "options",
    [
        {"categories": []},
        {"exclude_categories": ["a"]},
        {"tags": ["a"]},
        {"min_price": 0},
        {"max_price": 0},
        {"rank_by": "revenue"},
        {"variety": 0.5, "k": 50},
        {"exclude": ["a"] * 101},
    ],
)
def test_heavy_requests_are_kept_off_the_event_loop(options):
    assert RecommendRequest(items=[], details=True, rank_by="lift", variety=0.5).is_light()
    assert not RecommendRequest(items=[], **options).is_light()
