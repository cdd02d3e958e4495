import csv
import io
import re

import pytest

from app.api.pages import CONSOLE
from app.api.schemas import BasketProfile, ShopStatus
from tests.support.replies import ok, post_orders, refused

FORMULA = "=cmd|' /C calc'!A0"


def rows_of(reply):
    assert reply.is_success, reply.text
    assert reply.headers["content-type"].startswith("text/csv")
    assert reply.headers["content-disposition"].startswith("attachment")
    return list(csv.DictReader(io.StringIO(reply.text)))


def test_pages_need_no_key_and_carry_a_strict_policy(keyed):
    files = [f"/console/{path.relative_to(CONSOLE)}" for path in CONSOLE.rglob("*.*")]
    for path in ["/", *files]:
        reply = keyed.http.get(path, headers={"X-API-Key": ""})
        policy = reply.headers["content-security-policy"]
        assert (reply.status_code, "default-src 'none'" in policy) == (200, True), path
        assert "unsafe" not in policy or policy.startswith("sandbox allow-scripts;"), path
    refused(keyed.http.get("/console/missing.js"), 404)


def test_the_status_is_that_of_the_command(keyed):
    told = keyed.json("status")
    del told["store"]
    assert ShopStatus(**ok(keyed.http.get("/status"))).model_dump() == told


def test_shoppers_are_found_by_the_start_of_their_id(http):
    ids = ["find%1", "find%1", "find%é", "find_2", "Find%3"]
    orders = [
        {"transaction_id": f"find-{n}", "shopper_id": s, "time": "2024-06-01", "items": ["eggs"]}
        for n, s in enumerate(ids)
    ]
    ok(post_orders(http, *orders))

    def found(**query):
        return [tuple(s.values()) for s in ok(http.get("/shoppers", params=query))["shoppers"]]

    assert found(q="find%") == [("find%1", 2, "2024-06-01T00:00:00Z"), ("find%é", 1, "2024-06-01T00:00:00Z")]
    assert [shopper for shopper, *_ in found(q="find", offset=2, limit=1)] == ["find_2"]
    refused(http.get("/shoppers", params={"q": "a\0"}), 422)


def test_a_profile_counts_the_purchases_that_hold_the_items(http):
    baskets = [
        ["quince", "fig"],
        ["quince", "fig", "eggs"],
        ["quince", {"item": "fig", "quantity": -1}],
        ["fig"],
    ]
    ok(
        post_orders(
            http,
            *(
                {"transaction_id": f"profile-{n}", "time": "2024-06-01", "items": b}
                for n, b in enumerate(baskets)
            ),
        )
    )
    profile = BasketProfile(**ok(http.get("/basket-profile", params={"containing": "quince"})))
    assert profile.baskets == 3
    assert [(count.size, count.baskets) for count in profile.sizes] == [(1, 1), (2, 1), (3, 1)]
    assert [(count.item, count.baskets) for count in profile.items] == [("fig", 2), ("eggs", 1)]


def test_items_are_looked_up_by_id(keyed):
    found = ok(keyed.http.post("/items/lookup", json={"items": ["flour", "xyz", "eggs", "flour"]}))["items"]
    assert [(entry["item"], entry["name"][:4]) for entry in found] == [("flour", "Flou"), ("eggs", "Eggs")]


def test_the_campaign_list_is_ranked_filtered_and_safe_in_a_spreadsheet(keyed):
    http = keyed.http
    ok(
        post_orders(
            http,
            {"transaction_id": "formula", "shopper_id": FORMULA, "time": "2024-06-01", "items": ["eggs"]},
        )
    )
    rows = rows_of(http.get("/campaign-list"))
    assert len(rows) == ok(http.get("/status"))["shoppers"]
    assert rows == sorted(rows, key=lambda row: -float(row["probability"]))
    assert f"'{FORMULA}" in [row["shopper_id"] for row in rows]
    alone = ok(http.post("/propensity", json={"shopper_id": rows[0]["shopper_id"]}))
    assert float(rows[0]["probability"]) == pytest.approx(alone["probability"])
    some = rows_of(http.get("/campaign-list", params={"cluster": alone["cluster"], "deciles": 5}))
    assert some == [
        row for row in rows if int(row["cluster"]) == alone["cluster"] and int(row["decile"]) <= 5
    ]
    assert not list(keyed.folder.glob("pannier-*/campaign.csv"))[1:]  # the newest may be on its way out


@pytest.mark.parametrize(
    ("query", "status", "cause"),
    [
        ({"model": "visits"}, 422, "scores a table"),
        ({"model": "nothing"}, 404, "no model"),
        ({"cluster": 999}, 404, "segment"),
        ({"as_of": "soon"}, 422, "no time"),
        ({"decile": 1}, 422, "Unknown field"),
    ],
)
def test_a_campaign_list_is_refused_with_its_cause(keyed, query, status, cause):
    assert cause in refused(keyed.http.get("/campaign-list", params=query), status)


def test_a_model_with_one_version_cannot_roll_back(keyed):
    assert ok(keyed.http.get("/models/baskets/versions"))["rollback_target"] is None
    assert "No kept version" in refused(keyed.http.post("/models/baskets/rollback"), 409)
    refused(keyed.http.post("/models/nothing/rollback"), 404)


def test_a_report_is_served_sandboxed_and_only_whole(keyed):
    version = keyed.active("shoppers")
    route, file = (
        f"/models/shoppers/versions/{version}/report",
        keyed.folder / f".pannier/artifacts/shoppers/{version}/report.html",
    )
    reply, whole = keyed.http.get(route), file.read_bytes()
    assert (reply.content, reply.headers["content-security-policy"][:7]) == (whole, "sandbox")
    assert not re.search(r"""(src|href)=["'](?!data:)""", reply.text)
    file.write_bytes(whole + b" ")
    try:
        assert "checksum" in refused(keyed.http.get(route), 503)
    finally:
        file.write_bytes(whole)
    refused(keyed.http.get("/models/shoppers/versions/old/report"), 404)
