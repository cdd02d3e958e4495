"""Signatures, answers, counts, and the queue for when the database is busy."""

import json
from concurrent.futures import ThreadPoolExecutor

from prometheus_client.parser import text_string_to_metric_families

from app.database.connection import lock_transactions
from tests.support.processes import eventually
from tests.support.replies import ok, refused
from tests.webhooks import shopify, woocommerce


def test_only_the_right_signature_is_let_in_and_only_here(server):
    http, proxied = server.process.http, {"Host": "recommend.shop.example"}
    for topic, order in (("orders/create", shopify.order()), ("order.created", woocommerce.order())):
        assert "_SECRET" in refused(server.post(topic, order, secret="guess"), 401)
    refused(server.post("orders/create", shopify.order(), secret="an&other"), 401)
    for platform in ("shopify", "woocommerce"):
        refused(http.post(f"/webhooks/{platform}", json=woocommerce.order(), headers=server.key), 401)
    ok(http.post("/webhooks/woocommerce", content=b"webhook_id=12", headers=proxied))
    refused(http.post("/webhooks/shopify", content=b"webhook_id=12", headers=proxied), 401)
    for path in ("/status", "/webhooks/shopify", "/webhooks/other"):
        assert http.get(path, headers=proxied).status_code in (401, 403)
    feeds = ok(server.get("/status"))["feeds"]
    assert [(name, feed["last_delivery"]) for name, feed in feeds.items()] == [
        ("shopify", None),
        ("woocommerce", None),
    ]


def test_what_is_not_stored_is_acknowledged_counted_and_shown(on_postgres, shop, monkeypatch):
    server = on_postgres
    server.send("orders/create", shopify.order(test=True))
    server.send("products/delete", {"id": 1}, headers={"X-Shopify-Test": "true"})
    server.send("carts/update", {"id": "c1"})
    server.send("customers/delete", {"id": 7})  # also sent for a merged customer, so it must not erase
    server.send("orders/create", b"<order><email>kim@example.com</email></order>")
    server.send("orders/create", shopify.order(created_at="kim@example.com"))
    server.send("orders/delete", {"id": 1})
    feed = ok(server.get("/status"))["feeds"]["shopify"]
    assert feed["deliveries"] == {"applied": 1, "ignored": 2, "test": 2, "unreadable": 2}
    assert feed["last_unreadable"]["cause"].startswith("orders/create: created_at: ")
    assert server.orders() == {}

    monkeypatch.setenv("PANNIER_DATABASE_URL", server.site.env["PANNIER_DATABASE_URL"])
    assert json.loads(shop.run("status", "--json").stdout)["feeds"] == {"shopify": feed}
    shown = shop.run("status").stdout
    assert (
        f"shopify, last delivery {feed['last_delivery']}: 1 applied, 2 ignored, 2 test, 2 unreadable" in shown
    )
    assert feed["last_unreadable"]["cause"] in shown
    assert "kim@" not in shown + server.process.log

    def metrics():
        families = text_string_to_metric_families(server.get("/metrics").text)
        return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}

    eventually(lambda: metrics().get(("pannier_feed_deliveries_total", "shopify", "test")) == 2)
    assert metrics()["pannier_feed_last_delivery_timestamp_seconds", "shopify"] > 0


def test_deliveries_are_queued_while_a_long_write_holds_the_database(webhook_servers):
    def check(server):
        with server.empty().database.write() as connection:
            lock_transactions(connection, alone=True)
            for order in (woocommerce.order(), woocommerce.order(52)):
                assert ok(server.post("order.created", order), 202)["result"] == "queued"
            files = list(server.site.folder.glob(".pannier/webhooks/*.json"))
            assert ["Example Street" in path.read_text() for path in files] == [False, False]
            assert ok(server.get("/status"))["feeds"]["woocommerce"]["queued"] == 2
        server.settle()
        assert server.orders().keys() == {"51", "52"}
        feed = ok(server.get("/status"))["feeds"]["woocommerce"]
        assert (feed["queued"], feed["deliveries"]["applied"]) == (0, 2)

    with ThreadPoolExecutor() as threads:  # both wait at once
        list(threads.map(check, webhook_servers.values()))


def test_a_new_server_applies_what_an_old_one_queued(on_sqlite):
    folder = on_sqlite.site.folder / ".pannier/webhooks"
    folder.mkdir(exist_ok=True)
    on_sqlite.export(shopify.export(shopify.order()))
    (folder / "1-shopify-0.json").write_text("{")
    event = {"kind": "order deleted", "order_id": str(shopify.ORDER)}
    (folder / "draft").write_text(json.dumps({"platform": "shopify", "received_us": 2, "event": event}))
    (folder / "draft").rename(folder / "2-shopify-0.json")
    on_sqlite.settle()
    assert (on_sqlite.orders(), (folder / "1-shopify-0.json.damaged").exists()) == ({}, True)
