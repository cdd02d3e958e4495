import gzip
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from tests.support.processes import eventually
from tests.support.replies import ok, refused


def orders(prefix, *more):
    rows = [f"{prefix}-1,2024-06-01,007,2", f"{prefix}-1,2024-06-01,jam,1", f"{prefix}-2,2024-06-02,jam,1"]
    return "\n".join(["order_id,date,sku,quantity", *rows, *more]).encode()


def upload(http, content, **options):
    return http.post("/imports", content=content, params={"name": "june.csv", **options})


def stored(answer):
    return {
        result: count["transactions"] for result, count in answer["stored"].items() if count["transactions"]
    }


def test_a_dry_run_tells_what_an_import_then_stores_once(http):
    preview = ok(upload(http, orders("up"), dry_run=True))
    assert (preview["columns"]["item"], preview["transactions"], stored(preview)) == ("sku", 2, {"new": 2})
    assert preview["sample"][0]["items"][0] == {"item": "007", "name": None, "quantity": 2, "price": None}
    refused(http.get("/transactions/up-1"), 404)

    done = ok(upload(http, gzip.compress(orders("up"))))
    assert done | {"import_id": None} == preview
    lines = ok(http.get("/transactions/up-1"))["items"]
    assert [line | {"name": None} for line in lines] == preview["sample"][0]["items"]
    assert ok(http.get("/items", params={"q": "007"}))["items"][0]["item"] == "007"
    assert stored(ok(upload(http, orders("up")))) == {"unchanged": 2}


def test_an_upload_is_listed_and_can_be_undone(http):
    content = b"order_id,sku,status\nundo-1,undone item,Held for fraud\n"
    assert "`status=Held for fraud=sale`" in refused(upload(http, content), 422)
    number = ok(upload(http, content, status="Held for fraud=unpaid"))["import_id"]
    newest = ok(http.get("/imports"))["imports"][0]
    assert (newest["id"], newest["file"]) == (number, "june.csv")
    assert ok(http.post(f"/imports/{number}/undo"))["transactions"]["removed"] == 1
    refused(http.get("/transactions/undo-1"), 404)
    assert ok(http.get("/items", params={"q": "undone item"}))["total"] == 0
    refused(http.post(f"/imports/{number}/undo"), 404)


def test_a_bad_row_stops_the_file_unless_told_otherwise(keyed):
    http, spoiled = keyed.http, orders("bad", "bad-2,2024-06-02,tea,some")
    detail = refused(upload(http, spoiled), 422)
    assert (detail.startswith("june.csv"), str(keyed.folder) in detail) == (True, False)
    refused(http.get("/transactions/bad-1"), 404)
    done = ok(upload(http, spoiled, skip_bad_rows=True))
    assert (stored(done), done["rejected"]) == ({"new": 1}, 2)
    assert [(reject["line"], "some" in reject["because"]) for reject in done["rejects"]] == [
        (4, False),
        (5, True),
    ]


def test_a_reused_id_is_a_conflict_with_both_cures(keyed):
    http, later = keyed.http, orders("again").replace(b"-06-", b"-07-")
    ok(upload(http, orders("again")))
    assert ok(upload(http, later, dry_run=True))["refusal"] in refused(upload(http, later), 409)
    assert stored(ok(upload(http, later, column="transaction_id=date+order_id"))) == {"new": 2}
    assert stored(ok(upload(http, later, replace=True))) == {"replaced": 2}


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (b"", {}, "june.csv"),
        (b"%PDF-1.7", {}, "PDF"),
        (orders("no"), {"column": "item"}, "column"),
        (orders("no"), {"column": ["item=sku", "item=date"]}, "once"),
        (orders("no"), {"column": "item=absent"}, "absent"),
        (orders("no"), {"encoding": "klingon"}, "klingon"),
        (orders("no"), {"dryrun": True}, "Unknown field"),
    ],
)
def test_refusals_name_their_cause(keyed, content, options, cause):
    assert cause in refused(upload(keyed.http, content, **options), 422)
    refused(keyed.http.get("/transactions/no-1"), 404)


def test_a_form_is_told_to_send_the_file_itself(keyed):
    assert "--data-binary" in refused(keyed.http.post("/imports", files={"file": orders("form")}), 422)


def test_one_at_a_time_and_one_that_breaks_off_leaves_nothing(keyed):
    http, give_up = keyed.http, Event()

    def halting():
        yield orders("half")
        give_up.wait(120)
        raise ConnectionAbortedError

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(upload, http, halting())
        eventually(lambda: list(keyed.folder.glob(".pannier-scratch-*/work/upload")))
        detail = refused(upload(http, orders("second")), 429)
        give_up.set()
    assert ("Another import" in detail, first.exception() is not None) == (True, True)
    eventually(lambda: not list(keyed.folder.glob(".pannier-scratch-*/work/upload")))
    refused(http.get("/transactions/half-1"), 404)
    assert stored(ok(upload(http, orders("second")))) == {"new": 2}
