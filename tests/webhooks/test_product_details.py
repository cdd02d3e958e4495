"""A product's webhook gives the group, tags, cost, link and picture that its export does."""

from tests.webhooks import woocommerce
from tests.webhooks.shopify import inventory_item, product, variant

LARGE, SMALL = variant(11, "Large", "CND-L", 5), variant(12, "Small", "CND-S", 2, image_id=2)
A, B = "https://cdn.example/a.jpg", "https://cdn.example/b.jpg"


def test_shopify_gives_what_its_export_does(server):
    headers = ["Handle", "Title", "Tags", "Variant SKU", "Cost per item", "Image Src", "Variant Image"]
    rows = [["candle", "Candle", "gift, soy wax", "CND-L", "3.25", A, None]]
    rows.append(["candle", None, None, "CND-S", "2.10", B, B])
    server.list_items([dict(zip(headers, row, strict=True)) for row in rows])
    exported = server.details()
    assert exported == {
        "CND-L": ("candle", ("gift", "soy wax"), 3.25, "/products/candle", A),
        "CND-S": ("candle", ("gift", "soy wax"), 2.1, "/products/candle", B),
    }
    server.empty().play(
        ("inventory_items/create", inventory_item(11, "3.25", 0)),
        ("products/create", product(LARGE, SMALL)),
        ("inventory_items/update", inventory_item(12, "2.10", 5)),
        ("inventory_items/update", inventory_item(12, "9.00", 1)),
    )
    assert server.details() == exported


def test_a_cost_changes_nothing_else_and_only_empty_tags_remove_them(on_sqlite):
    on_sqlite.play(("products/create", product(LARGE)))
    on_sqlite.list_items([{"sku": "CND-L", "name": "Taper", "tags": "own"}])
    on_sqlite.play(("inventory_items/update", inventory_item(11, "3.25", 1)))
    assert on_sqlite.items()["CND-L"][0] == "Taper"
    on_sqlite.play(("products/update", product(LARGE, minute=2, tags=None, images=[{"src": False}])))
    assert on_sqlite.details() == {"CND-L": ("candle", ("own",), 3.25, "/products/candle", A)}
    on_sqlite.play(("products/update", product(LARGE, minute=3, tags="", handle="taper")))
    assert on_sqlite.details() == {"CND-L": ("taper", (), 3.25, "/products/taper", A)}


def test_woocommerce_gives_what_its_export_does(on_sqlite):
    headers = ["ID", "SKU", "Name", "Published", "Regular price", "Tags", "Images", "Parent", "Cost of goods"]
    tags = ("clay & sand", "red, matt")
    rows = [["12", "POT", "Pot", "1", None, r"clay & sand, red\, matt", f"{A}, {B}", None, None]]
    rows.append(["13", "POT-R", "Pot - Red", "1", "4", None, None, "POT", "1.5"])
    on_sqlite.list_items([dict(zip(headers, row, strict=True)) for row in rows])
    exported = on_sqlite.details()
    assert exported == {"POT": ("id:12", tags, None, "/?p=12", A), "POT-R": ("id:12", tags, 1.5, "/?p=12", A)}

    red = woocommerce.variation(13, "Pot - Red", "POT-R", cost_of_goods_sold={"total_value": 1.5})
    parent = woocommerce.product(12, "Pot", "POT", cost_of_goods_sold={"total_value": 0})
    parent |= {
        "tags": [{"name": "clay &amp; sand"}, {"name": "red, matt"}],
        "images": [{"src": A}, {"src": B}],
    }
    on_sqlite.play(("product.updated", red | {"on_sale": True, "sale_price": "3"}))
    assert (on_sqlite.details(), on_sqlite.items()["POT-R"][2]) == (exported, 3)
    on_sqlite.empty().play(("product.created", red | {"sale_price": "3"}), ("product.updated", parent))
    assert (on_sqlite.details(), on_sqlite.items()["POT-R"][2]) == (exported, 4)
    on_sqlite.play(("product.updated", parent | {"tags": []}))
    assert [entry[1] for entry in on_sqlite.details().values()] == [(), ()]
