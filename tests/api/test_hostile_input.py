"""Whatever is sent, the answer is a result or a problem document, and the same on both databases."""

import json
import resource
from contextlib import closing

import polars as pl
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from tests.support.replies import ok, refused
from tests.support.trained import restored

JSON = {"Content-Type": "application/json"}
MEMORY_CAP = 3 * 2**29


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))


@pytest.fixture(scope="module")
def sites(origin, postgres, tmp_path_factory):
    with (
        restored(origin, tmp_path_factory.mktemp("a")) as first,
        restored(origin, tmp_path_factory.mktemp("b"), postgres.empty_database("hostile")) as second,
    ):
        yield first, second


@pytest.fixture(scope="module")
def clients(sites):
    return [site.serve(preexec_fn=cap_memory).http for site in sites]


def both(clients, method, path, body=None):
    content = body if isinstance(body, bytes | None) else json.dumps(body).encode()
    first, second = (http.request(method, path, content=content, headers=JSON) for http in clients)
    assert (first.status_code, first.text) == (second.status_code, second.text)
    return first


@pytest.mark.parametrize(
    ("path", "body", "status", "named"),
    [
        ("/recommend", b'{"items": [], "min_probability": NaN}', 422, "finite"),
        ("/recommend", b'{"items": [NaN, Infinity]}', 422, "items[0]"),
        ("/recommend", b'{"items": [], "shopper_id": "a\\u0000b"}', 422, "NUL"),
        ("/recommend", b'{"items": ["\\ud800"]}', 422, "items[0]"),
        ("/recommend", b'{"items": [], "\\ud800": 1}', 422, ""),
        ("/recommend", b'{"items": [], "shoper_id": 1}', 422, "shoper_id: Unknown field"),
        ("/recommend", b'{"items": [], "k": "3"}', 422, "k: "),
        ("/recommend", b'{"items": [], "k": ' + b"9" * 9_000 + b"}", 400, "JSON"),
        ("/recommend", b'{"items": ["eggs",]}', 400, "character 18"),
        ("/recommend", b'{"items": ["\xff"]}', 400, "UTF-8"),
        ("/recommend", b"", 422, "JSON object"),
        ("/recommend", b"[" * 500_000, 400, "nested"),
        ("/recommend", {"items": ["a"] * 2_001}, 422, "2000"),
        ("/recommend", {"items": ["a" * 200] * 6_000}, 413, "1,024 KiB"),
        ("/recommend/batch", {str(n): 0 for n in range(500_000)}, 422, "500000 fields"),
        ("/recommend/batch", {"requests": [[]] * 2_000_000}, 422, "1000"),
        (
            "/transactions",
            {"transactions": [{"transaction_id": 1, "items": [[]] * 10_000}] * 200},
            422,
            "items[0]",
        ),
        (
            "/transactions",
            b'{"transactions": [{"transaction_id": 1, "time": "\\udc00", "items": [1]}]}',
            422,
            "time",
        ),
        ("/propensity", b'{"model": "visits", "features": {"pages": NaN, "channel": "a"}}', 422, "pages"),
        ("/propensity", b'{"model": "visits", "features": {"\\ud800": 1}}', 422, ""),
        (
            "/propensity",
            b'{"model": "visits", "explain": true, "features": {"pages": 1, "channel": "\\ud800"}}',
            422,
            "channel",
        ),
        ("/training-jobs", {"config": {"a": {"b": [[[1]]]}}}, 422, "config"),
        ("/training-jobs", {"name": "../up"}, 422, "name"),
        ("/nowhere", {}, 404, "/docs"),
        ("/health", {}, 405, "method"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_bodies(clients, path, body, status, named):
    assert named in refused(both(clients, "POST", path, body), status)


@pytest.mark.parametrize(
    "path",
    [
        "/transactions/a%00b",
        "/shoppers/%00",
        "/shoppers/",
        "/shoppers/%FF%0A",
        "/training-jobs/²",
        "/models/a%00/versions",
    ],
)
def test_bad_paths(clients, path):
    assert both(clients, "GET", path).status_code in (404, 422)


def test_a_body_with_no_stated_length_is_bounded_too(clients):
    assert "KiB" in refused(
        clients[0].post("/recommend", content=(b" " * 2**16 for _ in range(20)), headers=JSON), 413
    )


def test_a_form_is_told_to_send_json(clients):
    assert "Content-Type" in refused(clients[0].post("/recommend", data={"items": "eggs"}), 415)


def test_a_cart_of_a_thousand_items(clients, simulated):
    cart = [*simulated.catalogue["item"][:200], *range(800)]
    answer = ok(both(clients, "POST", "/recommend", {"items": cart, "explain": True}))
    assert (len(answer["recommendations"]), len(answer["unknown_items"])) == (10, 800)


def test_a_shopper_with_a_hundred_thousand_transactions(clients, sites):
    number = pl.int_range(100_000)
    time = pl.datetime(2024, 9, 1) + pl.duration(minutes=number)
    orders = pl.select(
        transaction_id=pl.format("till-{}", number), shopper_id=pl.lit("till"), time=time, item=pl.lit("jam")
    )
    for site in sites:
        orders.write_parquet(site.folder / "till.parquet")
        site.run("import", "till.parquet")
    assert ok(both(clients, "POST", "/recommend", {"items": [], "shopper_id": "till"}))["basis"] == "shopper"
    assert 0 < ok(both(clients, "POST", "/propensity", {"shopper_id": "till"}))["probability"] < 1
    history = ok(both(clients, "GET", "/shoppers/till"))
    assert (history["total"], len(history["transactions"])) == (100_000, 100)


def test_the_documented_examples_work(clients):
    http, tried = clients[0], 0
    for path, operations in ok(http.get("/openapi.json"))["paths"].items():
        for method, operation in operations.items():
            for example in (
                operation.get("requestBody", {})
                .get("content", {})
                .get("application/json", {})
                .get("examples", {})
                .values()
            ):
                reply = http.request(method, path.format(name="example"), json=example["value"])
                assert reply.is_success, reply.text
                assert '"error":{' not in reply.text
                tried += 1
    assert tried >= 15


@pytest.mark.parametrize("which", [0, 1], ids=["sqlite", "postgres"])
def test_generated_requests_get_documented_answers(clients, which):
    http = clients[which]
    schema = schemathesis.openapi.from_dict(ok(http.get("/openapi.json")))
    for operation in (result.ok() for result in schema.get_all_operations()):

        @settings(max_examples=12, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
        @given(operation.as_strategy())
        def call(case):
            checks = [not_a_server_error, content_type_conformance, response_schema_conformance]
            case.call_and_validate(base_url=str(http.base_url), checks=checks)

        call()


def test_the_queue_of_jobs_is_bounded(clients):
    with closing(clients[1]) as http:
        statuses = [http.post("/training-jobs", json={"seed": seed}).status_code for seed in range(21)]
        assert statuses[-1] == 429
        assert sum(job["state"] == "queued" for job in ok(http.get("/training-jobs"))["jobs"]) == 20
