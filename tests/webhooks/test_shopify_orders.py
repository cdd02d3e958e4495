import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import select

from app.core.progress import no_progress
from app.database.checkpoint import checkpoint_erasures
from app.database.copying import copy_database
from app.database.imports import read_imports
from app.database.schema import early_refunds, platform_orders
from app.database.undo import undo_import
from tests.database.test_erasure import everything
from tests.support.processes import eventually
from tests.webhooks.shopify import CUSTOMER, EMAIL, ORDER, at, export, line, order, refund

VASE = "Vase - Blue / Tall"
FIRST, SECOND = refund(10), refund(30)
# One candle comes back, an edit adds two more and takes out the vase, and another candle comes back.
LIFE = [
    ("orders/create", order(financial_status="pending")),
    ("refunds/create", FIRST),
    ("orders/updated", order(line("candle", 5, 4), line("vase", 1, 0), minute=20, refunds=[FIRST])),
    ("refunds/create", SECOND),
    ("orders/updated", order(line("candle", 5, 3), line("vase", 1, 0), minute=30, refunds=[FIRST, SECOND])),
    export(order(line("candle", 5), line("vase", 1), financial_status="partially_refunded")),
]


def test_any_order_of_arrival_ends_in_the_same_order(on_sqlite):
    @settings(max_examples=3)
    @given(st.permutations(LIFE), st.sampled_from(LIFE))
    def check(steps, again):
        on_sqlite.empty().play(*steps, again)
        assert on_sqlite.orders() == {"#1001": (EMAIL, "sale", {"CND-L": 3})}

    check()


def test_shuffled_and_repeated_on_postgres(on_postgres):
    on_postgres.play(*random.Random(1).sample(LIFE + LIFE[:2], 8))
    assert on_postgres.orders() == {"#1001": (EMAIL, "sale", {"CND-L": 3})}
    assert len(read_imports(on_postgres.database)) == 1


def test_an_export_finds_a_webhooks_order_unchanged(on_sqlite):
    before = on_sqlite.counter("transactions")
    on_sqlite.play(("orders/create", order()))
    assert on_sqlite.counter("transactions") == before + 1
    assert on_sqlite.export(export(order(), Id="5.001E+12")) == {"unchanged": 1}
    assert on_sqlite.orders() == {"#1001": (EMAIL, "sale", {"CND-L": 3, VASE: 1})}
    assert on_sqlite.get("/transactions/%231001").json()["time"] == "2026-06-14T07:00:30Z"


def test_a_webhook_never_conflicts_and_keeps_the_shopper(on_sqlite):
    moved = order(minute=5, email="other@example.com", created_at="2026-06-10T09:00:00+02:00")
    on_sqlite.play(export(order()), ("orders/updated", moved | {"cancelled_at": at(5)}))
    assert on_sqlite.orders() == {"#1001": (EMAIL, "cancelled", {"CND-L": 3, VASE: 1})}


def test_a_full_refund_cancels_the_order(on_sqlite):
    whole = refund(10, quantity=3)
    refunded = order(line("candle", 3, 0), minute=10, financial_status="refunded", refunds=[whole])
    on_sqlite.play(("orders/updated", refunded), ("refunds/create", whole))
    assert on_sqlite.orders() == {"#1001": (EMAIL, "cancelled", {})}


def test_a_refund_waits_for_an_export_and_outlasts_a_version_that_lacks_it(on_sqlite):
    on_sqlite.play(("refunds/create", SECOND))
    assert on_sqlite.orders() == {}
    on_sqlite.export(export(order()))
    eventually(lambda: not on_sqlite.database.fetch(select(early_refunds)))
    on_sqlite.play(("orders/updated", order(line("candle", 3, 2), minute=10, refunds=[FIRST])))
    assert on_sqlite.orders() == {"#1001": (EMAIL, "sale", {"CND-L": 1})}


def test_a_deleted_order_stays_away_whenever_it_comes(server):
    late, kept = order(number=1), order(number=2)
    server.play(export(order(), kept))
    before = server.counter("transactions")
    server.play(("orders/delete", {"id": ORDER}), ("orders/delete", {"id": late["id"]}))
    assert server.counter("transactions") == before + 1
    server.play(("orders/create", late), ("refunds/create", FIRST))
    assert server.export(export(order(), late, kept)) == {"erased": 2, "unchanged": 1}
    assert (server.orders().keys(), server.database.fetch(select(early_refunds))) == ({"#1003"}, [])


def test_an_erasure_by_numbers_alone_leaves_nothing(server):
    by_phone = order(line("engraving", 1), number=1, email="")
    exported, not_yet = order(number=2, email="old@example.com"), order(number=3, email="", customer=None)
    other = order(number=4, email="lee@example.com", customer={"id": 8})
    server.play(("orders/create", order()), ("orders/create", by_phone), export(exported, other))
    if not server.database.file:
        with server.database.read() as connection:
            connection.exec_driver_sql("ANALYZE")
    personal = [EMAIL, "old@example.com", "For Kim", str(CUSTOMER), *(str(ORDER + n) for n in range(4))]
    stored = everything(server.database)
    assert [text for text in personal if text not in stored] == [str(not_yet["id"])]

    request = {"customer": {"id": CUSTOMER}, "orders_to_redact": [exported["id"], not_yet["id"]]}
    server.play(("customers/redact", request), ("orders/updated", by_phone), ("refunds/create", FIRST))
    assert server.export(export(order(), by_phone, exported, not_yet)) == {"erased": 4}
    assert server.orders().keys() == {"#1005"}
    eventually(lambda: checkpoint_erasures(server.database))
    left = everything(server.database)
    assert [text for text in personal if text in left] == []


def test_an_erasure_spares_the_customer_from_whom_an_order_was_moved(on_sqlite):
    request = {"customer": {"id": 8, "email": "lee@example.com"}, "orders_to_redact": [ORDER]}
    on_sqlite.play(("orders/create", order()), export(order(number=1)), ("customers/redact", request))
    assert on_sqlite.orders().keys() == {"#1002"}


@pytest.mark.parametrize("how", ["erase", "delete", "undo"])
def test_the_platforms_ids_go_with_their_order(on_sqlite, how):
    on_sqlite.export(export(order()))
    assert len(on_sqlite.database.fetch(select(platform_orders))) == 1
    if how == "undo":
        undo_import(on_sqlite.database, None)
    else:
        on_sqlite.process.http.delete(f"/shoppers/{EMAIL}" if how == "erase" else "/transactions/%231001")
    assert on_sqlite.database.fetch(select(platform_orders)) == []


def test_the_platforms_ids_and_deletions_travel_in_a_backup(on_sqlite, on_postgres):
    on_sqlite.play(export(order()), ("orders/delete", {"id": ORDER + 1}))
    copy_database(on_sqlite.database, on_postgres.database, no_progress)
    on_postgres.play(("refunds/create", FIRST), ("orders/create", order(number=1)))
    assert on_postgres.orders() == {"#1001": (EMAIL, "sale", {"CND-L": 2, VASE: 1})}
