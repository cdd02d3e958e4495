"""A grocer with custom lines, tips, a flood, a till's catch-all customer, and dead and returned goods."""

from contextlib import closing
from datetime import timedelta

import polars as pl
import pytest

from pannier.demo.grocer import END, simulate
from tests.support.processes import Site
from tests.support.receipts import frame, receipt
from tests.support.replies import ok, post_orders, recommended, refused

ENGRAVING = "Engraving: To Ann, 12 High Street"
SECRET = ["saffron", "truffle", "caviar"]
"""Each has many buyers, and only the order that has the engraving holds two."""


def order(name, shopper, days_ago, *lines):
    time = (END - timedelta(days_ago)).replace(tzinfo=None).isoformat()
    return receipt(name, *lines, shopper=shopper, time=time, status="sale")


def odd_orders():
    for n in range(3):
        yield order(f"ann{n}", "ann", 2 + n, ENGRAVING, "RARE-1", "RARE-2", *SECRET)
    for n in range(60):
        yield order(f"secret{n}", None, 3 * n + 1, SECRET[n % 3], "milk", "Tip")
    for n in range(500):
        yield order(f"flood{n}", "flooder", 0.1 + n / 5_000, "flour", "F1", "F2")
    for n in range(9):  # the limit on one day's orders leaves some of these items with no sale
        yield order(f"spree{n}", "spree", 30.2, f"A-{n}")
    for n in range(8):
        yield order(f"old{n}", "loyal", 235 - 3 * n, "DEAD-1")
    yield order("bought", "returner", 9, ("saffron", 3, 1))
    yield order("again", "returner", 6, ("saffron", 2, 1), ("caviar", 2, 1))
    yield order("refund", "returner", 3, ("saffron", -5, 1), ("caviar", -1, 1))


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    grocer = simulate(shoppers=200)
    with closing(Site(tmp_path_factory.mktemp("odd"))) as site:
        at_the_till = pl.col("transaction_id").rle_id() % 3 == 0
        lines = grocer.lines.with_columns(
            shopper_id=pl.when(at_the_till).then(pl.lit("9999")).otherwise("shopper_id")
        )
        pl.concat([lines, frame(*odd_orders())]).write_parquet(site.folder / "orders.parquet")
        (site.folder / "quick.toml").write_text(
            "generator = { max_steps = 40 }\npropensity = { members = 2 }"
        )
        site.run("import", "orders.parquet")
        site.outcomes = site.json("train", "--config", "quick.toml")["models"]
        site.public_key = site.json("keys", "create", "--scope", "public")["key"]
        site.env["PANNIER_API_KEY"] = "admin"
        site.server = site.serve()
        site.server.http.headers["X-API-Key"] = "admin"
        yield site


@pytest.fixture
def http(odd):
    return odd.server.http


@pytest.fixture
def public(odd, http):
    def ask(items, **options):
        body = {"items": items, "k": 1_000, "explain": True, **options}
        return ok(http.post("/recommend", json=body, headers={"X-API-Key": odd.public_key}))

    return ask


def entries(answer):
    return {entry["item"]: entry for entry in answer["recommendations"]}


def patch(http, item, **fields):
    ok(http.patch("/items", json={"items": [{"item": item, **fields}]}))


def generated(http, **options):
    baskets = ok(http.post("/synthetic-baskets", json={"count": 10_000, "seed": 1, **options}))["baskets"]
    assert len(baskets) == 10_000
    assert all(baskets)
    return {item for basket in baskets for item in basket}


@pytest.mark.parametrize("rare", [ENGRAVING, "RARE-1"])
def test_to_a_public_key_an_item_of_one_buyer_has_never_sold(http, public, rare):
    assert set(SECRET) <= recommended(http, [rare]).keys()
    assert public([rare]) == public([]) | {"unknown_items": [rare]}
    assert rare not in entries(public(SECRET))
    assert rare not in entries(public([], candidates=[rare, "milk"]))


@pytest.mark.parametrize("cart", [[], SECRET, ["saffron"]])
@pytest.mark.parametrize("k", [20, 1_000])
def test_once_listed_it_acts_as_a_new_item_would(http, public, cart, k):
    for item in ("RARE-2", "RARE-2-NEW"):
        patch(http, item, name="Dark chocolate", category="Sweets")
    patch(http, "milk", name="Milk", category="Sweets")
    found = entries(public(cart, k=k))
    assert ("RARE-2" in found) == ("RARE-2-NEW" in found) >= (k == 1_000)
    if k == 1_000:
        assert found["RARE-2"]["probability"] == pytest.approx(found["RARE-2-NEW"]["probability"], rel=1e-4)
    rare, new = (
        entries(public([item, *cart], k=k, exclude=["RARE-2", "RARE-2-NEW"]))
        for item in ("RARE-2", "RARE-2-NEW")
    )
    assert list(rare) == list(new)


def test_a_new_custom_line_is_not_offered_to_the_public(odd, http, public):
    body = "Order ID,SKU,Item Name\nlate,,Card: Get well soon Bo\nlate,eggs,For Bo\nlate,sugar,For Bo\n"
    ok(http.post("/imports", content=body))
    assert "Card: Get well soon Bo" in recommended(http, k=1_000)
    assert "Card: Get well soon Bo" not in entries(public([]))
    assert "Bo" not in str(public(["eggs"]))


def test_a_public_reason_needs_three_buyers_and_a_visible_item(http, public):
    body = {"items": ["saffron"], "candidates": ["truffle"], "explain": True}
    assert ok(http.post("/recommend", json=body))["recommendations"][0]["because"]
    found = entries(public(["saffron"]))
    assert (found["truffle"]["because"], found["milk"]["because"][0]["item"]) == ([], "saffron")
    patch(http, "saffron", available=False)
    assert not any(entry["because"] for entry in public(["saffron"])["recommendations"])
    patch(http, "saffron", available=None)


def test_generated_baskets_have_no_custom_line_and_no_tip(http):
    patch(http, ENGRAVING, recommendable=False)  # which lists it
    items = generated(http, containing=["saffron"])
    assert "milk" in items
    assert items.isdisjoint([ENGRAVING, "Tip"])
    assert "never generated" in refused(
        http.post("/synthetic-baskets", json={"count": 1, "containing": [ENGRAVING]}), 422
    )
    assert "Tip" not in recommended(http, ["saffron"], k=1_000)
    patch(http, "Tip", recommendable=True)
    patch(http, "milk", recommendable=False)
    assert {"Tip", "milk"} <= generated(http, containing=["saffron"])
    assert "Tip" in recommended(http, ["saffron"], k=3)
    for item in ("Tip", "milk"):
        patch(http, item, recommendable=None)


def test_a_flood_reaches_no_cart_and_no_figure(odd, http):
    assert not any("F1" in recommended(http, cart, k=5) for cart in ([], ["flour"], ["flour", "eggs"]))
    assert odd.outcomes[0]["metrics"]["anonymous"]["ndcg"]["value"] < 0.6
    assert {"F1", "F2"} <= recommended(http, shopper_id="flooder", k=3).keys()


def test_a_catch_all_customer_is_on_no_campaign_list(odd, http):
    listed = pl.read_csv(http.get("/campaign-list").content, infer_schema=False)["shopper_id"]
    assert ("9999" in listed, "flooder" in listed, "c17" in listed) == (False, True, True)


def test_a_dormant_item_sinks_unless_it_is_in_stock(http):
    sunk = recommended(http, shopper_id="loyal", k=1_000)
    assert list(sunk).index("DEAD-1") > 20
    patch(http, "DEAD-1", available=True)
    assert recommended(http, shopper_id="loyal", k=1_000)["DEAD-1"] == pytest.approx(100 * sunk["DEAD-1"])


def test_what_was_returned_in_full_is_not_offered_until_it_is_bought_again(http):
    assert "saffron" not in recommended(http, shopper_id="returner", k=1_000)
    assert list(recommended(http, shopper_id="returner", bought_before=True)) == ["caviar"]
    assert "saffron" in recommended(http, shopper_id="returner", candidates=["saffron"])
    again = {
        "transaction_id": "at last",
        "shopper_id": "returner",
        "time": "2024-12-20",
        "items": ["saffron"],
    }
    ok(post_orders(http, again))
    assert "saffron" in recommended(http, shopper_id="returner", bought_before=True)


def test_an_erased_shoppers_own_items_are_offered_to_nobody(http):
    ok(http.delete("/shoppers/ann"))
    assert recommended(http, SECRET, k=1_000).keys().isdisjoint([ENGRAVING, "RARE-1"])
    assert generated(http, containing=SECRET).isdisjoint([ENGRAVING, "RARE-1"])
