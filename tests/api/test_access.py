import json
import re
from contextlib import closing
from http.client import HTTPConnection

import pytest
from prometheus_client.parser import text_string_to_metric_families

from app.core.settings import load_settings
from app.main import create_api
from app.serving.keys import Scope
from tests.support.processes import Site, eventually
from tests.support.replies import ok, post_orders, refused
from tests.support.trained import restored
from training.kinds import KINDS

SHOP = "https://shop.example"
CART = {"items": ["eggs"]}
SCOPES = {
    "open": [
        "GET /",
        "GET /console/{path}",
        "GET /docs",
        "GET /docs/oauth2-redirect",
        "GET /openapi.json",
        "GET /static-offline-docs/{path}",
        "GET /widget.js",
        "GET /health",
        "GET /ready",
        "POST /webhooks/shopify",
        "POST /webhooks/woocommerce",
    ],
    "public": [
        "POST /recommend",
        "POST /similar",
    ],
    "read": [
        "POST /recommend/batch",
        "POST /propensity",
        "POST /propensity/batch",
        "POST /synthetic-baskets",
        "POST /synthetic-baskets/csv",
        "GET /basket-profile",
        "GET /campaign-list",
        "GET /status",
        "GET /transactions/{transaction_id}",
        "GET /shoppers",
        "GET /shoppers/{shopper_id}",
        "GET /items",
        "GET /rules",
        "POST /items/lookup",
        "GET /models",
        "GET /models/{model}/versions",
        "GET /models/{model}/versions/{version}/report",
        "GET /training-jobs",
        "GET /training-jobs/{job_id}",
        "GET /imports",
        "GET /metrics",
    ],
    "write": [
        "POST /transactions",
        "POST /imports",
        "POST /imports/{import_id}/undo",
        "DELETE /items/{item}",
        "DELETE /transactions/{transaction_id}",
        "PATCH /items",
        "PUT /rules/{name}",
        "DELETE /rules/{name}",
    ],
    "admin": [
        "DELETE /shoppers/{shopper_id}",
        "POST /models/{model}/versions/{version}/activate",
        "POST /models/{model}/rollback",
        "POST /training-jobs",
        "POST /training-jobs/{job_id}/cancel",
    ],
}
ROUTES = {route: Scope[scope] for scope, routes in SCOPES.items() for route in routes}
MEBIBYTES = {
    "POST /recommend": 1,
    "POST /similar": 1,
    "PUT /rules/{name}": 1,
    "POST /recommend/batch": 8,
    "POST /propensity": 1,
    "POST /propensity/batch": 8,
    "POST /items/lookup": 1,
    "POST /transactions": 8,
    "POST /imports": 256,
    "PATCH /items": 8,
    "POST /webhooks/shopify": 8,
    "POST /webhooks/woocommerce": 8,
}
"""The largest body of each route that takes more than 64 KiB."""


@pytest.fixture(scope="module")
def guarded(origin, postgres, tmp_path_factory):
    settings = {"PANNIER_API_KEY": "admin-secret", "PANNIER_CORS_ORIGINS": f"{SHOP}/, https://other.example"}
    with restored(
        origin, tmp_path_factory.mktemp("guarded"), postgres.empty_database("guarded"), **settings
    ) as site:
        site.keys = {
            scope: site.json("keys", "create", "--scope", scope)["key"]
            for scope in ("public", "read", "write")
        }
        site.keys["admin"] = "admin-secret"
        site.server = site.serve("--workers", 2)
        yield site


def key(secret):
    return {"X-API-Key": secret}


def test_every_route_is_listed_here():
    api = create_api(load_settings(), KINDS)
    routes = {
        f"{method.upper()} {path}" for path, methods in api.openapi()["paths"].items() for method in methods
    }
    for route in api.routes:  # the pages and files that OpenAPI leaves out
        methods = getattr(route, "methods", None) or ["GET"]
        routes |= {
            f"{m} {route.path_format}" for m in methods if m != "HEAD" and hasattr(route, "path_format")
        }
    assert routes == ROUTES.keys()


@pytest.mark.parametrize("route", ROUTES)
def test_a_route_admits_its_scope_and_none_below(guarded, route):
    method, path = re.sub(r"{\w+}", "x", route).split()
    needed = ROUTES[route]
    for scope in Scope:
        headers = key(guarded.keys[scope.name]) if scope else {}
        status = guarded.server.http.request(method, path, headers=headers, json={"unknown": 1}).status_code
        assert (status in (401, 403)) == (scope < needed), (scope, status)


@pytest.mark.parametrize("route", [route for route in ROUTES if not route.startswith("GET")])
def test_a_route_refuses_a_body_past_its_limit_before_reading_it(guarded, route):
    largest = MEBIBYTES[route] << 20 if route in MEBIBYTES else 64 << 10
    address = guarded.server.http.base_url
    with closing(HTTPConnection(address.host, address.port, timeout=30)) as connection:
        headers = key("admin-secret") | {"Content-Length": str(largest + 1)}
        connection.request(*re.sub(r"{\w+}", "x", route).split(), headers=headers)
        reply = connection.getresponse()
        assert (reply.status, f"exceeds {largest >> 10:,} KiB" in reply.read().decode()) == (413, True)


@pytest.mark.parametrize("platform", ["shopify", "woocommerce"])
def test_a_webhook_route_is_off_without_its_secret(guarded, platform):
    reply = guarded.server.http.post(f"/webhooks/{platform}", content=b"webhook_id=1")
    assert f"PANNIER_{platform.upper()}_SECRET" in refused(reply, 404)


def test_a_public_key_cannot_ask_about_a_shopper_or_send_much(guarded):
    http, public = guarded.server.http, {"Authorization": f"Bearer {guarded.keys['public']}"}
    ok(http.post("/recommend", json=CART, headers=public))
    assert "read key" in refused(
        http.post("/recommend", json=CART | {"shopper_id": "c17"}, headers=public), 403
    )
    refused(http.post("/recommend", json={"items": ["a" * 100] * 2_000}, headers=public), 413)
    assert refused(http.post("/recommend", json=CART, headers=key("guess")), 401)


def test_a_key_works_and_stops_by_the_time_the_command_returns(guarded):
    http, made = guarded.server.http, guarded.json("keys", "create", "--name", "till")
    ok(http.get("/models", headers=key(made["key"])))
    guarded.run("keys", "revoke", made["id"])
    for _ in range(10):
        refused(http.get("/models", headers=key(made["key"]) | {"Connection": "close"}), 401)
    assert [listed["name"] for listed in guarded.json("keys", "list")["keys"] if listed["revoked"]] == [
        "till"
    ]
    with guarded.database() as database, database.read() as connection:
        assert made["key"][-20:] not in str(connection.exec_driver_sql("SELECT * FROM keys").all())


def test_a_public_key_has_a_rate(guarded):
    slow = key(guarded.json("keys", "create", "--scope", "public", "--rate", 1)["key"])
    replies = [guarded.server.http.post("/recommend", json=CART, headers=slow) for _ in range(20)]
    assert replies[0].is_success
    limited = next(reply for reply in replies if not reply.is_success)
    assert ("--rate" in refused(limited, 429), limited.headers["retry-after"]) == (True, "1")
    eventually(lambda: guarded.server.http.post("/recommend", json=CART, headers=slow).is_success)


@pytest.mark.parametrize(("origin_", "allowed"), [(SHOP, SHOP), ("https://evil.example", None)])
def test_only_listed_origins_may_call_from_a_page(guarded, origin_, allowed):
    asking = {
        "Origin": origin_,
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "x-api-key",
    }
    preflight = guarded.server.http.options("/recommend", headers=asking)
    reply = guarded.server.http.post(
        "/recommend", json=CART, headers={"Origin": origin_} | key(guarded.keys["public"])
    )
    assert [r.headers.get("access-control-allow-origin") for r in (preflight, reply)] == [allowed] * 2
    assert reply.headers["access-control-expose-headers"] == "X-Request-ID, Retry-After"


def test_a_listed_origin_may_call_any_route(guarded):
    reply = guarded.server.http.get("/models", headers={"Origin": SHOP} | key(guarded.keys["read"]))
    assert (reply.status_code, reply.headers["access-control-allow-origin"]) == (200, SHOP)


def test_with_no_key_no_page_elsewhere_may_call_a_public_route(sqlite_server):
    http, page = sqlite_server.http, {"Origin": SHOP}
    preflight = http.options("/recommend", headers=page | {"Access-Control-Request-Method": "POST"})
    for reply in (preflight, http.post("/recommend", json=CART, headers=page)):
        assert "a web page elsewhere" in refused(reply, 403)
        assert "access-control-allow-origin" not in reply.headers


def test_metrics_add_up_over_the_workers(guarded):
    http, headers = guarded.server.http, key("admin-secret") | {"Connection": "close"}

    def totals():
        families = text_string_to_metric_families(http.get("/metrics", headers=headers).text)
        return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}

    before = totals()
    for _ in range(30):
        ok(http.post("/recommend", json={"items": ["eggs", "xyz"]}, headers=headers))
    grown = {
        ("pannier_recommendations_total", "basket"): 30,
        ("pannier_cart_items_total",): 60,
        ("pannier_unknown_items_total",): 30,
        ("pannier_request_seconds_count", "POST /recommend", "200"): 30,
    }
    eventually(
        lambda: all(
            {name: now[name] - before.get(name, 0) for name in grown} == grown for now in (totals(), totals())
        )
    )
    assert totals()["pannier_model_age_seconds", "baskets", guarded.active("baskets")] > 0


def test_logs_are_json_with_request_ids_and_hold_no_secret(guarded, postgres):
    http, shopper = guarded.server.http, "private@shop.example"
    http.headers.update(key("admin-secret"))
    order = {"transaction_id": "t", "shopper_id": shopper, "items": ["eggs"]}
    ok(post_orders(http, order))
    errors = [
        refused(post_orders(http, order | {"shopper_id": f"{shopper}2"}), 409),
        refused(http.post("/propensity", json={"shopper_id": f"{shopper}2"}), 404),
        refused(http.put(f"/shoppers/{shopper}"), 405),
        refused(http.get(f"/shopers/{shopper}"), 404),
    ]
    reply = http.get(f"/shoppers/{shopper}", headers={"X-Request-ID": "trace-1"})
    metrics = http.get("/metrics").text
    del http.headers["X-API-Key"]
    eventually(lambda: "trace-1" in guarded.server.log)
    lines = [json.loads(line) for line in guarded.server.log.splitlines()[1:]]
    [line] = [line for line in lines if line.get("request_id") == reply.headers["x-request-id"] == "trace-1"]
    assert (line["message"], line["status"]) == ("GET /shoppers/{shopper_id}", 200)
    for secret in (shopper, postgres.password, *guarded.keys.values()):
        assert secret not in guarded.server.log + metrics + str(errors)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example"},
        {"Host": "localhost.evil.example"},
        {"Origin": "https://evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"X-Forwarded-For": "203.0.113.9"},
        {"Forwarded": "for=203.0.113.9"},
    ],
)
def test_with_no_key_only_this_machine_is_answered(sqlite_server, headers):
    http = sqlite_server.http
    assert "PANNIER_API_KEY" in refused(http.get("/models", headers=headers), 403)
    ok(http.get("/models", headers={"Origin": str(http.base_url)}))


def test_the_first_key_locks_the_server_for_good(tmp_path):
    site = Site(tmp_path)
    try:
        assert "PANNIER_API_KEY" in site.run("serve", "--host", "0.0.0.0", exit_code=1).stderr
        http = site.serve().http
        assert ok(http.get("/ready"))["models"] == {}
        for route, body in (
            ("/recommend", CART),
            ("/propensity", {"shopper_id": 1}),
            ("/synthetic-baskets", {"count": 1}),
        ):
            assert "pannier train" in refused(http.post(route, json=body), 503)
        site.run("keys", "revoke", site.json("keys", "create")["id"])
        refused(http.get("/models"), 401)
        assert "cdn" not in http.get("/docs").text
    finally:
        site.close()
