from tests.webhooks import woocommerce
from tests.webhooks.shopify import at, level, order, product, variant
from tests.webhooks.woocommerce import variation

LARGE, SMALL = variant(11, "Large", "CND-L", 5), variant(12, "Small", "CND-S", 2)


def test_shopify_products_and_levels_may_come_in_any_order(server):
    tall = variant(13, "Tall", None, 0, inventory_policy="continue")
    steps = [
        ("products/create", product(LARGE, SMALL)),
        ("products/update", product(LARGE | {"price": "9.50"}, tall, minute=10, title="Taper")),
        ("inventory_levels/update", level(11, 3, minute=5)),
        ("inventory_levels/update", level(11, 0, minute=15)),
        ("inventory_levels/update", level(13, 0, minute=15)),
    ]
    server.play(*(steps if server.database.file else reversed(steps)))
    assert server.items()["CND-L"] == ("Taper - Large", "Home", 9.5, False)
    assert server.available() == {"Taper - Tall"}
    before = server.counter("catalogue")
    server.play(steps[1], ("inventory_levels/update", level(13, -1, minute=16)))
    assert server.counter("catalogue") == before


def test_only_stock_that_is_tracked_and_gone_everywhere_hides_a_variant(on_sqlite):
    untracked = variant(13, "Gift", "GIFT", 0)
    on_sqlite.play(("products/create", product(LARGE, SMALL, untracked)))
    on_sqlite.play(("inventory_levels/update", level(12, 1, 1, location=2)))
    on_sqlite.play(("inventory_levels/update", level(11, 0, 1)))
    assert on_sqlite.available() == {"CND-L", "CND-S", "GIFT"}
    on_sqlite.play(("inventory_levels/update", level(11, 0, 2, location=2)))
    assert on_sqlite.available() == {"CND-S", "GIFT"}
    on_sqlite.play(
        ("products/update", product(LARGE, SMALL | {"inventory_quantity": 0}, untracked, minute=3))
    )
    assert on_sqlite.available() == {"CND-L", "GIFT"}
    on_sqlite.play(("inventory_items/update", {"id": 113, "tracked": True, "updated_at": at(4)}))
    assert on_sqlite.available() == {"CND-L"}


def test_a_payload_that_cannot_tell_leaves_a_sold_out_item_so(on_sqlite):
    on_sqlite.list_items([{"sku": "CND-L", "available": "no"}])
    empty = LARGE | {"inventory_quantity": 0}
    on_sqlite.play(("products/update", product(empty)))
    assert on_sqlite.items() == {"CND-L": ("Candle - Large", "Home", 8, False)}
    on_sqlite.play(("products/update", product(empty, minute=1, status="draft")))
    on_sqlite.play(("products/update", product(empty, minute=2)))
    assert on_sqlite.available() == {"CND-L"}


def test_a_draft_copy_does_not_hide_the_product_whose_sku_it_has(on_sqlite):
    copy = product(LARGE | {"id": 31, "inventory_item_id": 131, "price": "1"}, id=30, status="draft")
    on_sqlite.play(
        ("products/create", product(LARGE)), ("products/create", copy), ("products/delete", {"id": 30})
    )
    assert on_sqlite.items() == {"CND-L": ("Candle - Large", "Home", 8, True)}


def test_a_deletion_finds_the_items_of_products_that_only_orders_named(on_sqlite):
    on_sqlite.play(("products/delete", {"id": 10}), ("products/update", product(LARGE)))
    on_sqlite.play(("orders/create", order()))
    assert on_sqlite.available() == {"Vase - Blue / Tall"}
    on_sqlite.play(("products/delete", {"id": 20}))
    assert on_sqlite.available() == set()


def test_woocommerce_variations_follow_their_parent(on_postgres):
    server, parent = on_postgres, woocommerce.product(12, "Pot", "POT", type="variable", regular_price="")
    server.list_items([{"sku": "POT", "category": "Garden > Pots & pans"}])
    server.play(
        ("product.updated", variation(13, "Pot - Red", "POT-R", 2, stock_status="onbackorder")),
        ("product.created", variation(13, "Pot", "POT-R", stock_status="outofstock")),
        ("product.updated", parent),
        ("product.updated", variation(14, "Pot - Blue", "POT", stock_status="outofstock")),
    )
    assert server.items() == {
        "POT": ("Pot", "Garden > Pots & pans", 4, True),
        "POT-R": ("Pot - Red", "Pots & pans", 4, True),
    }
    server.play(("product.updated", parent | {"status": "draft"}))
    assert server.available() == set()
    server.play(("product.updated", parent), ("product.deleted", {"id": 13}))
    assert server.available() == {"POT"}
    server.play(("product.restored", variation(13, "Pot - Red", "POT-R", 3)))
    assert server.available() == {"POT", "POT-R"}
