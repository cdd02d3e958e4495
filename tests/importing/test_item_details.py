"""Groups, tags, costs, links and pictures in a list of no known platform, and where exports differ."""

import json

import polars as pl
import pytest

from app.core import limits
from app.core.errors import BadInput
from app.importer.items import read_items
from app.importer.options import FileOptions

WOOCOMMERCE = "ID,SKU,Name,Published,Regular price"


@pytest.fixture
def read(tmp_path):
    def read(content, **columns):
        (tmp_path / "list").write_text(content)
        return read_items(tmp_path / "list", FileOptions(columns=columns))

    return read


def test_a_shopping_feed(read):
    found = read(
        "id\ttitle\tlink\timage_link\tprice\titem_group_id\tcost_of_goods_sold\n"
        "7\tCap\thttps://shop.example/cap?a=1,2\thttps://cdn.example/w_90,h_90/c.jpg\t9.00 USD\t\t\n"
        "8\tTee S\t/tee\t/s.jpg|/back.jpg\t15.00 USD\t7\t6.50 USD\n"
    )
    assert found.items.select("item", "price", "group", "cost", "url", "image").rows() == [
        ("7", 9, None, None, "https://shop.example/cap?a=1,2", "https://cdn.example/w_90,h_90/c.jpg"),
        ("8", 15, "7", 6.5, "/tee", "/s.jpg"),
    ]


@pytest.mark.parametrize(
    "header", ["Group", "Product group", "Warengruppe", "Item Group", "ItemGroupId", "Parent", "Handle"]
)
def test_what_may_be_a_category_is_no_group_until_the_user_says_so(read, header):
    content = f"SKU,Name,{header}\nA,Saw,Wood\nB,Axe,Wood\n"
    assert "group" not in read(content).items
    assert read(content, group=header).items["group"].to_list() == ["Wood", "Wood"]


@pytest.mark.parametrize("header", ["Cost", "Item Cost", "Cost price", "Price (cost)", "Einkaufspreis"])
def test_a_cost_is_not_the_price(read, header):
    assert read(f"SKU,{header},Retail price\nA,2,5\n").items.to_dicts() == [
        {"item": "A", "price": 5, "cost": 2}
    ]
    assert read(f"SKU,{header}\nA,2\n", price=header).items.to_dicts() == [{"item": "A", "price": 2}]


def test_a_parent_joins_its_variants_and_fills_their_gaps(read):
    rows = ["11,10.0,,,", "10,0.0,Tops,cotton,4", "12,10.0,Sale,red,5", "20,,Hats,,", "31,30.0,,,"]
    found = read("SKU,Parent SKU,Category,Tags,Cost\n" + "\n".join(rows) + "\n")
    assert found.items.select("item", "group", "category", "tags", "cost").rows() == [
        ("11", "10", "Tops", ["cotton"], 4),
        ("10", "10", "Tops", ["cotton"], 4),
        ("12", "10", "Sale", ["red"], 5),
        ("20", None, "Hats", [], None),
        ("31", "30", None, [], None),
    ]


@pytest.mark.parametrize(
    ("cell", "tags"),
    [
        (r" a, b;c,, a ,d\, e", ["a", "b;c", "d, e"]),
        ("a; b|c", ["a", "b", "c"]),
        ("['a, b', 'c']", ["a, b", "c"]),
        ("Total", ["Total"]),
        ("NULL", []),
        (",".join(map(str, range(300))), list(map(str, range(limits.TAGS)))),
    ],
    ids=range(6),
)
def test_tags(read, cell, tags):
    assert read(f'SKU,Name,Tags\nA,Saw,"{cell}"\n').items["tags"].to_list() == [tags]


def test_typed_files_may_hold_lists(read, tmp_path):
    records = [{"sku": "A", "tags": ["a|b", "c, d"], "images": ["/1.jpg", "/2.jpg"]}]
    records.append({"sku": "B", "tags": [], "images": []})
    pl.DataFrame(records).write_parquet(tmp_path / "typed")
    for found in (read(json.dumps(records)), read_items(tmp_path / "typed", FileOptions())):
        assert found.items.rows() == [("A", ["a|b", "c, d"], "/1.jpg"), ("B", [], None)]


def test_odd_cells_refuse_a_file_only_in_a_column_that_the_user_named(read):
    rows = ["A,1,ask,a.jpg,/a,/b,", "A,1,2,/2.jpg,,,x", "A,1,3,/3.jpg,,,y", "B,2,-1,javascript:x(),,,"]
    content = "SKU,Price,Cost,Image,URL,URL,Tags\n" + "\n".join(rows) + "\n"
    found = read(content)
    assert found.items.rows() == [("A", 1, ["x"], 2, "/a", "/2.jpg"), ("B", 2, [], None, None, None)]
    assert "Cells of 'Cost' that were left out: 2. On line 2, 'ask' is not a number." in found.notes
    with pytest.raises(BadInput, match=r"(?s)line 2, column 'Cost': 'ask'.*another cost.*'-1' is negative"):
        read(content, cost="Cost")
    with pytest.raises(BadInput, match=r"'javascript:x\(\)' is no link"):
        read(content, image="Image")
    assert read("SKU,Image\nA,img/a.jpg\n", image="Image").items["image"].to_list() == ["img/a.jpg"]


def test_shopifys_newer_headers(read):
    found = read(
        "Title,URL handle,Tags,SKU,Option1 value,Price,Cost per item,Product image URL,Variant image URL\n"
        "Tee,tee,cotton,T-S,S,9,4,/1.jpg,/s.jpg\n,tee,,T-M,M,9,5,/2.jpg,\n"
        "Cap,,wool,C,,5,,/c.jpg,\nMug,,,M,,5,,,\n"
    )
    assert found.items.select("item", "group", "tags", "cost", "url", "image").rows() == [
        ("T-S", "tee", ["cotton"], 4, "/products/tee", "/s.jpg"),
        ("T-M", "tee", ["cotton"], 5, "/products/tee", "/1.jpg"),
        ("C", None, ["wool"], None, None, "/c.jpg"),
        ("M", None, [], None, None, None),
    ]


def test_a_sale_price_counts_between_its_dates(read):
    past, future = "2020-01-01 0:00:00", "2099-01-01 23:59:59"
    sales = ["3,,", f"3,{past},{future}", f"3,{future},", f"3,,{past}", "9,,", "3,soon,", "half,,", ",,"]
    rows = "".join(f"{n + 1},S{n},Pot,1,5,{sale}\n" for n, sale in enumerate(sales))
    content = f"{WOOCOMMERCE},Sale price,Date sale price starts,Date sale price ends\n{rows}"
    found = read(content)
    assert found.items["price"].to_list() == [3, 3, 5, 5, 5, 5, 5, 5]
    assert found.notes == ["Rows that keep the regular price, since their sale is unclear: 2."]
    assert set(read(content, price="Regular price").items["price"]) == {5}


def test_a_part_of_woocommerces_export_keeps_what_the_whole_gave(importer):
    head = f"{WOOCOMMERCE},Tags,Parent\n"
    parents = "1,POT,Pot,1,,clay,\n3,,Hoe,1,,steel,\n"
    variations = "2,POT-R,Pot - Red,1,4,,POT\n4,HOE-S,Hoe - Short,1,8,,id:3\n"
    importer.report(head + parents + variations, command="import-items")
    pot, hoe = ("id:1", ("clay",), None, "/?p=1", None), ("id:3", ("steel",), None, "/?p=3", None)
    assert importer.details() == {"POT": pot, "POT-R": pot, "Hoe": hoe, "HOE-S": hoe}
    for part in (head + variations, f"{WOOCOMMERCE},Tags\n2,POT-R,Pot - Red,1,4,\n"):
        assert importer.report(part, command="import-items")["changed"] == 0


def test_a_later_list_removes_tags_and_an_undo_restores_every_field(importer):
    head = "SKU,Parent SKU,Tags,Cost,URL,Image\n"
    importer.report(head + 'A,P,"x, y",1,/a,/a.jpg\nB,P,x,2,/b,/b.jpg\nC,,,,,\n', command="import-items")
    before = importer.details()
    later = head + "A,,,,,\nB,Q,z,3,/c,/c.jpg\nC,,,,,\n"
    assert importer.report(later, command="import-items")["unchanged"] == 1
    assert importer.details() == {
        "A": ("P", (), 1, "/a", "/a.jpg"),
        "B": ("Q", ("z",), 3, "/c", "/c.jpg"),
        "C": (None, (), None, None, None),
    }
    importer.shop.run("imports", "undo")
    assert importer.details() == before
    assert before["A"] == ("P", ("x", "y"), 1, "/a", "/a.jpg")
