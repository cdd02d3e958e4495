from functools import partial

import pytest

from app.database.transactions import read_export_columns
from app.database.undo import undo_import
from tests.webhooks.woocommerce import EMAIL, FERN, POT, advanced_export, order, row_per_item_export, times

BOUGHT = {"Fern": 2, "POT-R": 1}
WITH_IDS = partial(advanced_export, also=["Order ID", "Customer User ID", "Modification Date"])
# A plugin numbers the orders, so that the number of one is the id of another.
ONE, TWO, THREE = order(51, number="49"), order(53, number="51"), order(55, number="53")


@pytest.mark.parametrize(
    ("export", "ids", "shopper"),
    [
        (advanced_export, ("49", "51"), EMAIL),
        (WITH_IDS, ("51", "53"), "7"),
        (row_per_item_export, ("51", "53"), "7"),
    ],
    ids=["default columns", "with ids", "a row per item"],
)
def test_webhooks_name_orders_and_shoppers_as_the_export_did(on_sqlite, export, ids, shopper):
    on_sqlite.play(export(ONE), ("order.updated", ONE), ("order.created", TWO))
    assert on_sqlite.orders() == dict.fromkeys(ids, (shopper, "sale", BOUGHT))


def test_any_export_finds_the_order_of_a_webhook(server):
    server.play(("order.created", ONE))
    for export in (WITH_IDS, row_per_item_export):
        assert "new" not in server.export(export(ONE))
    assert server.export(advanced_export(ONE, TWO)) == {"unchanged": 1, "new": 1}
    server.play(("order.updated", TWO | {"status": "cancelled"}), ("order.created", THREE))
    assert server.orders() == {
        "51": ("7", "sale", BOUGHT),
        "woocommerce-51": (EMAIL, "cancelled", BOUGHT),
        "53": (EMAIL, "sale", BOUGHT),
    }
    undo_import(server.database, None)
    assert read_export_columns(server.database, "woocommerce")["shopper_id"] == "customer_id"


def test_items_go_by_product_id_after_an_export_without_skus(on_sqlite):
    export = [
        {key: cell for key, cell in row.items() if key != "item_sku"} for row in row_per_item_export(ONE)
    ]
    on_sqlite.play(export, ("order.created", TWO))
    assert [bought for *_, bought in on_sqlite.orders().values()] == [{"11": 2, "12": 1}] * 2


def test_a_guest_goes_by_address_and_the_newest_version_wins(on_sqlite):
    guest = partial(order, customer_id=0)
    edited = guest(minute=9, status="on-hold", line_items=[FERN])
    on_sqlite.play(("order.updated", edited), ("order.created", guest(status="pending")))
    on_sqlite.play(("order.created", guest(52, status="pending", billing={"email": ""})))
    assert on_sqlite.orders() == {"51": (EMAIL, "sale", {"Fern": 2}), "52": (None, "unpaid", BOUGHT)}


def test_the_hour_that_repeats_in_autumn_keeps_its_order(on_sqlite):
    early = {"date_modified": "2026-10-25T02:50:00", "date_modified_gmt": "2026-10-25T00:50:00"}
    late = {"date_modified": "2026-10-25T02:10:00", "date_modified_gmt": "2026-10-25T01:10:00"}
    on_sqlite.play(("order.updated", order(**early)), ("order.updated", order(status="cancelled", **late)))
    assert on_sqlite.orders()["51"][1] == "cancelled"


def test_a_refunded_quantity_that_an_export_gave_is_kept(on_sqlite):
    refunds = [{"id": 60, "reason": "", "total": "-12.50"}]
    partly = ("order.updated", order(minute=9, refunds=refunds))
    net = WITH_IDS(order(minute=9, line_items=[FERN | {"quantity": 1}, POT]))
    for steps in ([partly, net], [partly]):
        on_sqlite.play(*steps)
        assert on_sqlite.orders() == {"51": ("7", "sale", {"Fern": 1, "POT-R": 1})}
    in_full = order(status="refunded", refunds=refunds * 3) | times("date_modified", 9, second=50)
    on_sqlite.play(("order.updated", in_full))
    assert on_sqlite.orders()["51"][1] == "cancelled"


def test_the_trash_removes_an_order_until_it_is_restored(on_sqlite):
    on_sqlite.play(advanced_export(order()), ("order.deleted", {"id": 51}), ("order.updated", order()))
    assert (on_sqlite.export(advanced_export(order())), on_sqlite.orders()) == ({"erased": 1}, {})
    on_sqlite.play(("order.restored", order(minute=9)))
    assert on_sqlite.orders().keys() == {"51"}


def test_a_deletion_does_not_take_an_id_for_another_orders_number(on_sqlite):
    on_sqlite.play(advanced_export(TWO), ("order.created", THREE), ("order.deleted", {"id": 51}))
    assert on_sqlite.orders().keys() == {"51", "53"}


def test_a_deleted_customer_is_erased_under_their_address_too(on_sqlite):
    on_sqlite.play(advanced_export(order(50)), ("order.created", order()), ("customer.deleted", {"id": 7}))
    on_sqlite.play(("order.restored", order(minute=9)))
    assert on_sqlite.orders() == {}


def test_an_unclear_status_is_shown_until_an_import_explains_it(on_sqlite):
    disputed = order(status="disputed")
    on_sqlite.send("order.updated", disputed)
    assert (
        "--status disputed=sale"
        in on_sqlite.get("/status").json()["feeds"]["woocommerce"]["last_unreadable"]["cause"]
    )
    on_sqlite.export(WITH_IDS(order(50)), status=["disputed=cancelled"])
    on_sqlite.play(("order.updated", disputed))
    assert on_sqlite.orders()["51"][1] == "cancelled"
