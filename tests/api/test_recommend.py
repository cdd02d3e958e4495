from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from app.api.schemas import Recommendations
from tests.support.replies import ok, post_orders, recommended, refused


@pytest.fixture
def regular(simulated):
    return simulated.lines["shopper_id"].drop_nulls().mode().min()


def test_the_rest_of_a_planted_meal_is_recommended(http, simulated):
    found = [
        len(set(meal[2:]) & recommended(http, meal[:2], k=5).keys()) > 0 for meal in simulated.meals.values()
    ]
    assert sum(found) >= 0.8 * len(found)


def test_an_answer_is_ordered_named_and_never_holds_the_cart(http):
    answer = Recommendations(
        **ok(http.post("/recommend", json={"items": [" flour ", "eggs", "xyz", 7, "xyz"], "k": 30}))
    )
    order = [(-entry.probability, entry.item) for entry in answer.recommendations]
    assert (len(order), order) == (30, sorted(order))
    assert not {"flour", "eggs"} & {item for _, item in order}
    assert all(entry.name for entry in answer.recommendations)
    assert (answer.unknown_items, answer.basis) == (["xyz", "7"], "basket")


def test_the_basis_says_what_was_known(http, regular):
    carts = [([], None), (["xyz"], "nobody"), (["eggs"], "nobody"), ([], regular), (["eggs"], regular)]
    bases = [
        ok(http.post("/recommend", json={"items": items, "shopper_id": who}))["basis"] for items, who in carts
    ]
    assert bases == ["popular", "popular", "basket", "shopper", "basket+shopper"]


def test_the_list_is_short_only_when_fewer_items_are_eligible(http, simulated):
    assert recommended(http, ["eggs"], k=1000).keys() >= set(simulated.catalogue["item"]) - {"eggs"}


def test_filters_apply_before_the_cut(http, simulated):
    everything = recommended(http, ["flour"], k=1000)
    best, worst = list(everything)[:3], list(everything)[-3:]
    assert recommended(http, ["flour"], candidates=[*worst, "flour", "xyz"]).keys() == set(worst)
    assert recommended(http, ["flour"], candidates=[]) == {}
    without = recommended(http, ["flour"], exclude=best)
    assert (len(without), without.keys() & best) == (10, set())
    likely = recommended(http, ["flour"], min_probability=0.1, k=50)
    assert 0 < len(likely) < 50
    assert min(likely.values()) >= 0.1
    category = simulated.catalogue["category"][-1]
    members = set(simulated.catalogue.filter(category=category)["item"])
    assert recommended(http, categories=[category], k=1000).keys() == members
    assert (
        recommended(http, categories=[category], candidates=[*best, min(members)]).keys()
        == {*best, min(members)} & members
    )


def test_bought_before_splits_the_catalogue(http, simulated, regular):
    theirs = simulated.lines.filter(pl.col("quantity") > 0, shopper_id=regular, status="sale")
    again, new = (
        recommended(http, shopper_id=regular, bought_before=b, k=1000).keys() for b in (True, False)
    )
    assert again == set(theirs["item"])
    assert new >= set(simulated.catalogue["item"]) - again
    assert not new & again
    assert recommended(http, bought_before=True) == {}


def test_explain_names_the_cart_item_that_raised_it(http, simulated):
    first, *rest = max(simulated.meals.values(), key=len)
    body = {"items": [first, "toothpaste"], "candidates": rest, "explain": True}
    top = Recommendations(**ok(http.post("/recommend", json=body))).recommendations[0]
    assert (top.because[0].item, top.because[0].source) == (first, "cart")


def test_a_posted_purchase_shapes_a_new_shoppers_next_answer(http):
    *_, rare = recommended(http, k=150)
    before = recommended(http, shopper_id="newcomer", candidates=[rare])[rare]
    orders = (
        {
            "transaction_id": f"newcomer-{n}",
            "shopper_id": "newcomer",
            "time": f"2024-12-0{n}",
            "items": [rare],
        }
        for n in (1, 4, 8)
    )
    ok(post_orders(http, *orders))
    assert recommended(http, shopper_id="newcomer", candidates=[rare])[rare] > 5 * before


@pytest.mark.parametrize("field", ["available", "recommendable"])
def test_an_ineligible_item_is_never_returned(http, field):
    top, *_ = recommended(http, ["flour"])
    ok(http.patch("/items", json={"items": [{"item": top, field: False}]}))
    try:
        assert top not in recommended(http, ["flour"], k=1000)
        assert recommended(http, ["flour"], candidates=[top]) == {}
        assert ok(http.get("/items", params={"q": top}))["items"][0][field] is False
    finally:
        ok(http.patch("/items", json={"items": [{"item": top, field: True}]}))
    assert top in recommended(http, ["flour"])


def test_an_item_with_no_sales_works_through_its_name_and_category(http, simulated):
    for old in simulated.catalogue.filter(pl.col("item").is_in(["flour", "toothpaste"])).to_dicts():
        new = old | {"item": f"new/{old['item']}", "name": f"Organic {old['name']}"}
        ok(http.patch("/items", json={"items": [new]}))
    answer = ok(http.post("/recommend", json={"items": ["new/flour"]}))
    assert (answer["unknown_items"], answer["basis"]) == ([], "basket")

    def chance(item, given):
        return recommended(http, [given], candidates=[item])[item]

    assert chance("baking-powder", "new/flour") > 1.3 * chance("baking-powder", "new/toothpaste")
    assert chance("new/flour", "baking-powder") > chance("new/flour", "shampoo")


def test_batched_and_concurrent_requests_get_the_answers_they_would_alone(http, simulated, regular):
    carts = [
        {"items": meal[:2], "shopper_id": who} for meal in simulated.meals.values() for who in (None, regular)
    ]
    alone = [recommended(http, **cart) for cart in carts]
    with ThreadPoolExecutor(16) as threads:
        together = list(threads.map(lambda cart: recommended(http, **cart), carts))
    results = ok(http.post("/recommend/batch", json={"requests": carts}))["results"]
    batched = [
        {entry["item"]: entry["probability"] for entry in result["recommendations"]} for result in results
    ]
    for expected, *others in zip(alone, together, batched, strict=True):
        assert others == [pytest.approx(expected, rel=1e-3)] * 2


def test_a_bad_entry_does_not_fail_its_batch(http):
    entries = [{"items": ["eggs"]}, {"items": [], "k": 0}, 7, {"items": []}]
    results = ok(http.post("/recommend/batch", json={"requests": entries}))["results"]
    assert [result.get("basis") or result["error"]["status"] for result in results] == [
        "basket",
        422,
        422,
        "popular",
    ]
    assert results[1]["error"]["detail"].startswith("k: ")
    assert "1000" in refused(http.post("/recommend/batch", json={"requests": [{"items": []}] * 1001}), 422)
