import csv
import json

import pytest

from app.api.schemas import Recommendations, Rules, SimilarItems, StoredRule
from app.core.errors import Conflict
from app.database import rules as table
from tests.support.processes import eventually
from tests.support.replies import ok, post_orders, recommended, refused

HIDE = {"action": "hide", "items": ["milk"]}


def test_a_rule_applies_to_every_kind_of_list_until_it_is_deleted(http):
    rule = {
        "action": "pin",
        "position": 1,
        "items": ["kefir", "kefi"],
        "tags": ["nope"],
        "placements": ["Test"],
    }
    stored = StoredRule(
        **ok(http.put("/rules/launch", json=rule | {"when_cart_has": {"categories": ["baking", "Hats"]}}))
    )
    assert (stored.unknown_items, stored.unknown_tags, stored.unknown_categories) == (
        ["kefi"],
        ["nope"],
        ["Hats"],
    )
    assert stored in Rules(**ok(http.get("/rules"))).rules
    cart = {"items": ["flour"], "placement": "test", "details": True}
    firsts = [
        Recommendations(**ok(http.post("/recommend", json=cart))).recommendations[0],
        Recommendations(
            **ok(http.post("/recommend/batch", json={"requests": [cart]}))["results"][0]
        ).recommendations[0],
        SimilarItems(
            **ok(http.post("/similar", json={"item": "flour", "placement": "test", "details": True}))
        ).similar[0],
    ]
    assert [(entry.item, entry.rule, entry.price) for entry in firsts] == [("kefir", "launch", 1.9)] * 3
    assert next(iter(recommended(http, ["flour"]))) != "kefir"
    assert http.delete("/rules/launch").status_code == 204
    assert next(iter(recommended(http, **cart))) != "kefir"
    assert "no rule" in refused(http.delete("/rules/launch"), 404)


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"action": "boost"}, "factor"),
        ({"action": "boost", "factor": 1_001}, "factor"),
        ({"action": "pin"}, "position"),
        ({"position": 1}, "position"),
        ({"action": "push"}, "action"),
        ({"items": []}, "items"),
        ({"when_cart_has": {}}, "when_cart_has"),
        ({"tag": ["a"]}, "tag"),
        ({"placements": []}, "placements"),
        ({"from": "soon"}, "from"),
        ({"from": "2027-02-01", "until": "2027-01-01"}, "until"),
    ],
)
def test_a_bad_rule_is_refused_by_its_field(sqlite_server, fields, named):
    assert named in refused(sqlite_server.http.put("/rules/bad", json=HIDE | fields), 422)


def test_the_limit_on_rules_still_lets_one_be_replaced(database, monkeypatch):
    monkeypatch.setattr(table, "MAX_RULES", 2)
    for name in "aba":
        table.store_rule(database, name, name)
    with pytest.raises(Conflict, match="2 rules"):
        table.store_rule(database, "c", "c")
    assert table.read_stored_rules(database) == {"a": "a", "b": "b"}


def test_rules_from_the_command_line_reach_a_server_and_campaign_lists(shop, sqlite_server, monkeypatch):
    monkeypatch.setenv("PANNIER_HOME", str(sqlite_server.folder / ".pannier"))
    pin = ("--action", "pin", "--position", 1, "--item", "kefir", "--placement", "campaign")
    assert "no tags sail" in shop.run("rules", "set", "mail", *pin, "--tag", "sail").stderr
    try:
        assert "pin at 1" in shop.run("rules", "list").stdout
        eventually(lambda: list(recommended(sqlite_server.http, placement="campaign", k=1)) == ["kefir"])
        assert shop.run("score", "list.csv", "--recommend", 2).exit_code == 0
        rows = csv.DictReader((shop.folder / "list.csv").read_text().splitlines())
        assert [row["item_1"] == "kefir" for row in rows].count(True) > 250
    finally:
        assert shop.run("rules", "delete", "mail").exit_code == 0
    assert "mail" not in [
        rule["name"] for rule in json.loads(shop.run("rules", "list", "--json").stdout)["rules"]
    ]
    assert (
        "factor: A boost needs one" in shop.run("rules", "set", "x", "--action", "boost", "--tag", "a").stderr
    )


def test_details_say_when_a_shopper_last_bought_and_is_due(http):
    days = {"2024-11-01": ["kefir"], "2024-11-08": ["kefir"], "2024-11-15": ["kefir", "brie"]}
    orders = (
        {"transaction_id": f"due-{day}", "shopper_id": "due", "time": f"{day}T10:30:07Z", "items": items}
        for day, items in days.items()
    )
    ok(post_orders(http, *orders))
    body = {"items": [], "shopper_id": "due", "details": True, "candidates": ["kefir", "brie", "port"]}
    entries = ok(http.post("/recommend", json=body))["recommendations"]
    assert {entry["item"]: (entry["last_bought"], entry["due"]) for entry in entries} == {
        "kefir": ("2024-11-15T10:30:07Z", "2024-11-22T10:30:07Z"),
        "brie": ("2024-11-15T10:30:07Z", None),
        "port": (None, None),
    }
