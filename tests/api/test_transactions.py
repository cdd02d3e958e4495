from urllib.parse import quote

import pytest

from tests.support.replies import ok, post_orders, recommended, refused


def order(transaction_id, **fields):
    return {"transaction_id": transaction_id, "time": "2024-11-05T10:00:00+01:00", "items": ["eggs"]} | fields


@pytest.mark.parametrize("name", ["A/B 007", "#1001?x=%2F", "牛乳", "a/../b/", 42])
def test_post_read_and_delete(http, name):
    lines = ["eggs", {"item": 7, "quantity": -0.5, "price": 1.2}]
    assert ok(post_orders(http, order(name, items=lines, store="North", shopper_id=name)))["new"] == 1
    path = quote(str(name), safe="")
    stored = ok(http.get(f"/transactions/{path}"))
    assert stored == {
        "transaction_id": str(name),
        "shopper_id": str(name),
        "time": "2024-11-05T09:00:00Z",
        "store": "North",
        "cancelled": False,
        "status": "sale",
        "updated_at": None,
        "items": [
            {"item": "7", "quantity": -0.5, "price": 1.2},
            {"item": "eggs", "quantity": 1, "price": None},
        ],
    }
    assert ok(http.get(f"/shoppers/{path}"))["transactions"] == [stored]
    assert ok(post_orders(http, stored))["unchanged"] == 1
    assert http.delete(f"/transactions/{path}").status_code == 204
    refused(http.get(f"/transactions/{path}"), 404)
    refused(http.delete(f"/transactions/{path}"), 404)


def test_a_retry_with_no_time_keeps_the_stored_one(http):
    ok(post_orders(http, order("retried")))
    assert ok(post_orders(http, order("retried", time=None)))["unchanged"] == 1
    assert ok(post_orders(http, order("retried", time=None, cancelled=True)))["replaced"] == 1
    assert ok(http.get("/transactions/retried"))["time"] == "2024-11-05T09:00:00Z"


def test_a_conflict_stores_nothing_and_names_its_cure(http):
    ok(post_orders(http, order("till-1", store="North")))
    again = order("till-2"), order("till-1", store="South")
    assert '"replace": true' in refused(post_orders(http, *again), 409)
    refused(http.get("/transactions/till-2"), 404)
    assert ok(post_orders(http, *again, replace=True)) == {
        "new": 1,
        "unchanged": 0,
        "replaced": 1,
        "outdated": 0,
        "erased": 0,
    }


@pytest.mark.parametrize(
    ("bad", "named"),
    [
        (order("bad", time="2206-01-01"), "future"),
        (order("bad", time="01/02/2024"), "01/02/2024"),
        (order("bad", time="0001-01-01"), "year"),
        (order("bad", items=[]), "items"),
        (order("bad", items=[{"item": "eggs", "quantity": "two"}]), "quantity"),
        (order("bad", items=[{"item": "eggs", "price": 1e300}]), "price"),
        (order("x" * 257), "256"),
        (order(" "), "transaction_id"),
        (order(1.5), "transaction_id"),
        (order(True), "transaction_id"),
        (order("good"), "2 times"),
    ],
)
def test_one_bad_transaction_refuses_them_all(http, bad, named):
    assert named in refused(post_orders(http, order("good"), bad), 422)
    refused(http.get("/transactions/good"), 404)


def test_erasure_holds_against_old_orders_and_admits_new_ones(http):
    old = order("erased-1", shopper_id="leaver")
    ok(post_orders(http, old, order("erased-2", shopper_id="leaver")))
    assert ok(http.delete("/shoppers/leaver")) == {"erased_transactions": 2}
    again = old, order("erased-2", shopper_id="leaver", time=None), order("erased-3", shopper_id="leaver")
    counts = ok(post_orders(http, *again, order("stays", shopper_id="stayer")))
    assert (counts["erased"], counts["new"]) == (3, 1)
    refused(http.get("/shoppers/leaver"), 404)
    refused(http.post("/propensity", json={"shopper_id": "leaver"}), 404)
    assert recommended(http, shopper_id="leaver") == recommended(http)
    assert ok(post_orders(http, order("afterwards", shopper_id="leaver", time=None)))["new"] == 1
    assert http.delete("/transactions/afterwards").status_code == 204  # it has moved the shared clock to now


def test_a_late_retry_does_not_revive_an_order_but_saying_so_does(http):
    def post(**fields):
        counts = ok(post_orders(http, order("late", **fields)))
        return max(counts, key=counts.get), ok(http.get("/transactions/late"))["status"]

    assert post(status="unpaid") == ("new", "unpaid")
    assert post(cancelled=True) == ("replaced", "cancelled")
    assert post() == ("unchanged", "cancelled")
    assert post(status="sale") == ("outdated", "cancelled")
    assert post(cancelled=False, updated_at="2024-11-07") == ("replaced", "sale")
    assert post(cancelled=True, updated_at="2024-11-06") == ("outdated", "sale")
    assert "future" in refused(post_orders(http, order("late", updated_at="2206-01-01")), 422)


def test_an_address_is_known_in_any_case_and_a_guest_is_no_shopper(http):
    ok(post_orders(http, order("mailed", shopper_id="Lee@Example.com"), order("guest", shopper_id="Guest")))
    assert ok(http.get("/transactions/guest"))["shopper_id"] is None
    assert ok(http.get("/shoppers/LEE@example.com"))["shopper_id"] == "lee@example.com"
    assert ok(http.get("/shoppers", params={"q": "Lee"}))["shoppers"][0]["shopper_id"] == "lee@example.com"
    assert (
        ok(http.post("/recommend", json={"items": [], "shopper_id": "lee@EXAMPLE.com"}))["basis"] == "shopper"
    )
    ok(http.post("/propensity", json={"shopper_id": "lee@EXAMPLE.com"}))
    assert ok(http.delete("/shoppers/lee@Example.Com")) == {"erased_transactions": 1}


def test_an_item_can_be_deleted_once_no_order_holds_it(http):
    ok(post_orders(http, order("holder", items=["typo/1"])))
    refused(http.delete("/items/typo%2F1"), 409)
    http.delete("/transactions/holder")
    assert http.delete("/items/typo%2F1").status_code == 204
    assert ok(http.post("/items/lookup", json={"items": ["typo/1"]}))["items"] == []
    refused(http.delete("/items/typo%2F1"), 404)
