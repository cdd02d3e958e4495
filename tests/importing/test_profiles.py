"""Each known export, invented after the platform's layout: as downloaded, and as a spreadsheet saves it."""

import csv
import io
import re
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

from app.importer.profiles import _profiles
from app.importer.vocabulary import DETAIL_HEADERS, ITEM_HEADERS, ORDER_HEADERS

# Lines as shopper, time, item, quantity, price and status. Then items as name, category, price and available.
EXPECTED = {
    "shopify": (
        [
            ("lee@example.com", "06-13 09", "CND-L", 1, 8, "cancelled"),
            ("lee@example.com", "06-13 09", "Card", 1, 2, "cancelled"),
            ("kim@example.com", "06-14 09", "CND-L", 2, 8, "completed"),
            ("kim@example.com", "06-14 09", "Vase - Blue / Tall", 1, 15, "completed"),
        ],
        {
            "CND-L": ("Candle", "Home", 8, True),
            "CND-S": ("Candle - Small", "Home", 5, False),
            "Card": ("Card", "Paper", 2, False),
            "Vase - Blue / Tall": ("Vase - Blue / Tall", "Home", 15, True),
        },
    ),
    "woocommerce": (
        [
            ("kim@example.com", "06-14 09", "Fern", 2, 12.5, "completed"),
            ("kim@example.com", "06-14 09", "POT", 1, 4, "completed"),
            ("7", "06-15 09", "Palm", 1, 30, "unpaid"),
        ],
        {
            "Fern": ("Fern", "Plants", 12.5, True),
            "POT": ("Pot", "Pots", 4, False),
            "Palm": ("Palm", "Plants", 30, False),
            "HOE": ("Hoe", "Tools", None, True),
            "HOE-S": ("Hoe - Short", "Tools", 8, True),
            "Hoe - Long": ("Hoe - Long", "Tools", 7.5, True),
        },
    ),
    "square": (
        [("K1", "06-14 09", "Latte", 2, 4.5, "completed"), ("K1", "06-15 09", "Latte", -1, 4.5, "completed")],
        {
            "Latte": ("Latte", "Bar", 5, True),
            "MO-1": ("Mocha", "Bar", 5.5, False),
            "SC-1": ("Scone", "Food", None, False),
        },
    ),
    "etsy": (
        [
            ("Kim (kim1)", "06-04 00", "4400", 2, 12.5, "completed"),
            ("Kim (kim1)", "06-04 00", "BDG-S", 1, 3, "completed"),
        ],
        {
            "4400": ("Moth print", None, 12.5, True),
            "BDG-L": ("Badge", None, 3, True),
            "BDG-S": ("Badge", None, 3, True),
        },
    ),
    "amazon": (
        [(None, "06-14 09", "JUG", 2, 9.5, "completed"), (None, "06-15 09", "RUL", 1, None, "unpaid")],
        {"JUG": ('"Tall jug', None, 9.5, True), "RUL": ('Ruler 12"', None, 2, False)},
    ),
    "magento": (
        [(None, "06-14 09", "HOOD-M", 2, 40, "completed"), (None, "06-15 09", "BAG", 1, 9, "cancelled")],
        {
            "BAG": ("Bag", "Gear", 9, False),
            "HOOD-M": ("Hoodie-M", "Men/Tops", 40, True),
            "HOOD": ("Hoodie", "Men/Tops", None, True),
        },
    ),
    "odoo": (
        [
            ("Fir Ltd", "06-14 09", "Washer", 50, 0.2, "completed"),
            ("Fir Ltd", "06-14 09", "[B2] Bolt", 100, 0.5, "completed"),
            ("Fir Ltd", "06-14 11", "[B2] Bolt", 10, 0.5, "unpaid"),
        ],
        {"Washer": ("Washer", "Parts", 0.2, False), "[B2] Bolt": ("[B2] Bolt", "Parts", 0.5, True)},
    ),
    "toast": (
        [(None, "06-04 09", "310", 2, 6.5, "completed"), (None, "06-05 09", "320", 1, 12, "cancelled")],
        {"310": ("Soup", "Starters", 7, True), "320": ("Pie", "Mains", 12, False)},
    ),
}

# The same items as group, tags, cost, url and image.
CDN, SHOP, MEDIA = "https://cdn.example", "https://shop.example", "/media/catalog/product"
DETAILS = {
    "shopify": {
        "CND-L": ("candle", ("gift", "soy wax"), 3.25, "/products/candle", f"{CDN}/a.jpg"),
        "CND-S": ("candle", ("gift", "soy wax"), 2.1, "/products/candle", f"{CDN}/s.jpg"),
        "Card": ("card", ("gift",), 0.4, "/products/card", None),
        "Vase - Blue / Tall": ("vase", (), None, "/products/vase", None),
    },
    "woocommerce": {
        "Fern": ("id:11", ("shade", "green, leafy"), 5.5, "/?p=11", f"{SHOP}/f.jpg"),
        "POT": ("id:12", (), None, "/?p=12", None),
        "Palm": ("id:13", (), None, "/?p=13", None),
        "HOE": ("id:14", ("steel",), 3, "/?p=14", f"{SHOP}/h.jpg"),
        "HOE-S": ("id:14", ("steel",), 3, "/?p=14", f"{SHOP}/h.jpg"),
        "Hoe - Long": ("id:14", ("steel",), 4.25, "/?p=14", f"{SHOP}/l.jpg"),
    },
    "square": {
        "Latte": ("Latte", (), 0.8, None, None),
        "MO-1": ("Mocha", (), 1.1, None, None),
        "SC-1": ("Scone", (), None, None, None),
    },
    "etsy": {
        "4400": ("Moth print", ("moth", "print"), None, None, f"{CDN}/m.jpg"),
        "BDG-L": ("Badge", ("badge",), None, None, None),
        "BDG-S": ("Badge", ("badge",), None, None, None),
    },
    "amazon": {"JUG": (None, (), None, None, f"{CDN}/jug.jpg"), "RUL": (None, (), None, None, None)},
    "magento": {
        "BAG": (None, (), None, "/bag.html", f"{MEDIA}/b/a/bag.jpg"),
        "HOOD": ("HOOD", (), None, "/hoodie.html", f"{MEDIA}/h/o/hood.jpg"),
        "HOOD-M": ("HOOD", (), 17.5, "/hoodie.html", f"{MEDIA}/h/o/hood.jpg"),
    },
    "odoo": {
        "Washer": ("Washer", (), None, None, None),
        "[B2] Bolt": ("Bolt", ("zinc", "metric"), 0.15, "/shop/bolt-7", None),
    },
    "toast": dict.fromkeys(["310", "320"], (None, (), None, None, None)),
}


def rows_of(path):
    dialect = {"delimiter": "\t", "quoting": csv.QUOTE_NONE} if path.suffix == ".txt" else {}
    return list(csv.reader(io.StringIO(path.read_text()), **dialect))


def as_german_csv(path):
    def respelled(cell):
        cell = re.sub(r"^(\d{4})-(\d\d)-(\d\d)( \d\d:\d\d)?(:\d\d)?$", r"\3.\2.\1\4", cell)
        cell = f"{float(cell):g}".replace(".", ",") if re.fullmatch(r"-?\d+\.\d+", cell) else cell
        return {"true": "WAHR", "false": "FALSCH"}.get(cell.lower(), cell)

    header, *rows = rows_of(path)
    text = io.StringIO()
    csv.writer(text, delimiter=";").writerows(
        [["Juni"], [], [name.upper() for name in header], *([*map(respelled, row)] for row in rows), [""] * 5]
    )
    return text.getvalue().encode("cp1252")


def as_workbook(path):
    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed, {"strings_to_numbers": True, "in_memory": True}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows_of(path)):
            sheet.write_row(
                number, 0, [{"true": True, "false": False}.get(cell.lower(), cell) for cell in row]
            )
    return packed.getvalue()


@pytest.mark.parametrize("save", [Path.read_bytes, as_german_csv, as_workbook])
@pytest.mark.parametrize("platform", EXPECTED)
def test_orders_and_products(importer, platform, save):
    items, orders = sorted(Path(__file__).with_name("exports").glob(f"{platform}-*"))
    reports = importer.report(save(orders)), importer.report(save(items), command="import-items")
    assert [report["profile"].split()[0].lower() for report in reports] == [platform] * 2
    lines = importer.exported("--returns").with_columns(pl.col("time").dt.to_string("%m-%d %H"))
    assert lines.drop("transaction_id", "store").rows() == EXPECTED[platform][0]
    assert {item: entry[:4] for item, entry in importer.catalogue().items()} == EXPECTED[platform][1]
    assert importer.details() == DETAILS[platform]


def test_products_may_come_before_their_orders(importer):
    for platform in ("shopify", "woocommerce", "square", "odoo", "toast"):
        items, orders = sorted(Path(__file__).with_name("exports").glob(f"{platform}-*"))
        importer.report(items.read_bytes(), command="import-items")
        importer.report(orders.read_bytes())
        assert importer.catalogue().keys() == EXPECTED[platform][1].keys()
        for _ in range(2):
            importer.shop.run("imports", "undo")


def test_a_plugins_row_per_item_is_not_grouped_by_its_payment(importer):
    head = (
        "order_id,transaction_id,status,customer_id,billing_email,item_id,item_product_id,item_name,item_sku"
    )
    content = (
        f"{head},item_quantity,item_refunded_qty,item_total\n5,pay-1,completed,0,a@x.org,1,70,Fern,,3,-1,30\n"
    )
    importer.report(content)
    assert importer.exported().drop("time", "store").rows() == [("5", "a@x.org", "Fern", 2, 10)]


def test_shopifys_inventory_has_an_item_in_stock_if_any_location_has(importer):
    rows = ["cap,Cap,Default Title,C-1,Shop,0", "cap,Cap,Default Title,C-1,Depot,4", "hat,Hat,S,H-1,Shop,0"]
    head = "Handle,Title,Option1 Value,SKU,Location,Available (not editable)\n"
    importer.report(head + "\n".join([*rows, "hat,Hat,S,H-1,Depot,not stocked\n"]), command="import-items")
    assert {item: entry.available for item, entry in importer.catalogue().items()} == {
        "C-1": True,
        "H-1": False,
    }


@pytest.mark.parametrize(
    ("headers", "advice"),
    [
        ("Date,Time,Total Collected,Transaction ID,Description", "Items Detail"),
        ("Sale Date,Order ID,Number of Items,Order Value,SKU", "Order Items"),
        ("Order Id,Order #,Checks,# of Guests,Total", "Item Selection Details"),
        ("order_id,order_date,status,total,line_item_1", "separate rows"),
    ],
)
def test_an_export_with_a_row_per_order_is_refused_with_the_one_to_take(importer, headers, advice):
    assert advice in importer.run(f"{headers}\n1,1,1,1,1\n").stderr


@pytest.mark.parametrize(
    ("kind", "roles"), [("orders", ORDER_HEADERS), ("items", ITEM_HEADERS | DETAIL_HEADERS)]
)
def test_profiles_name_only_roles_that_exist(kind, roles):
    assert {
        role for profile in _profiles(kind) for role in (*profile.columns, *profile.derived)
    } <= roles.keys()
