"""One product is one item, whichever of its ids a file has."""

import pytest

from app.core.catalogue import Item

HEAD = "order,sku,product id,product name\n"


def test_a_row_with_no_sku_takes_that_of_its_product_id_or_name(importer):
    rows = [
        "1,,7,Old title",
        "2,T-1,7,Tea",
        "3,,,Jam",
        "4,J-1,,Jam",
        "5,,8,Mug",
        "6,None,,Pie",
        "7,None,,Bun",
    ]
    rows += ["8,S,,Shirt", "9,M,,Shirt", "10,,,Shirt", "11,,J-1,Cap"]
    importer.report(HEAD + "\n".join(rows) + "\n")
    found = [item for [item] in importer.baskets()]
    assert found == ["T-1", "T-1", "J-1", "J-1", "8", "Pie", "Bun", "S", "M", "Shirt", "Cap"]


def test_a_product_that_gains_a_sku_takes_its_stored_orders_along(importer):
    before = HEAD + "".join(f"{n},,,Linen shirt\n{n},B-1,,Belt\n" for n in range(20))
    importer.report(before)
    importer.report("item,price\nLinen shirt,40\n", command="import-items")
    report = importer.report(HEAD + "0,LS-1,,Linen shirt\n0,B-1,,Belt\n20,LS-1,,Linen shirt\n")
    assert (report["lost"]["lines"], "'Linen shirt' takes 'LS-1'" in report["notes"][-1]) == (0, True)
    assert importer.baskets() == [["B-1", "LS-1"]] * 20 + [["LS-1"]]
    assert importer.catalogue() == {"B-1": Item("Belt"), "LS-1": Item("Linen shirt", price=40, listed=True)}
    assert importer.results(before) == {"unchanged": 20}

    for _ in range(2):
        importer.shop.run("imports", "undo")
    assert importer.baskets() == [["B-1", "Linen shirt"]] * 20
    assert importer.catalogue()["Linen shirt"] == Item("Linen shirt", price=40, listed=True)


def test_a_listed_row_with_no_id_joins_the_one_stored_item_of_its_name(importer):
    importer.report(HEAD + "1,,7,Fox print\n1,,8,Card\n1,,9,Card\n")
    listings = "TITLE,PRICE,CURRENCY_CODE,QUANTITY,SKU\nFox print,12,USD,0,\nCard,3,USD,1,\nNew,3,USD,1,\n"
    report = importer.report(listings, command="import-items")
    assert report["set_aside"] == {"no id, and not one stored item of that name": 2}
    assert importer.catalogue() == {
        "7": Item("Fox print", price=12, available=False, listed=True, group="Fox print"),
        "8": Item("Card", name_is_private=True),
        "9": Item("Card", name_is_private=True),
    }


@pytest.mark.parametrize(
    ("header", "offered", "withdrawn"),
    [
        ("Stock", ["3", "1.5", "1,200", "backorder"], ["0", "-2", "'-1", "0,00", "(2)"]),
        (
            "Stock status",
            ["instock", "onbackorder", "Pre-order"],
            ["outofstock", "https://schema.org/SoldOut"],
        ),
        ("Status", ["Active"], ["Draft", "archived"]),
        ("Published", ["TRUE"], ["FALSO"]),
    ],
)
def test_what_is_on_sale_needs_no_options(importer, header, offered, withdrawn):
    rows = "".join(f"i{number};{value}\n" for number, value in enumerate(offered + withdrawn))
    importer.report(f"SKU;{header}\n{rows}", command="import-items")
    found = [item.available for item in importer.catalogue().values()]
    assert found == [True] * len(offered) + [False] * len(withdrawn)


@pytest.mark.parametrize("sequence", ["old new old", "new old"])
def test_a_product_id_is_remembered_whatever_the_title(importer, sequence):
    files = {"old": HEAD + "1,,7,Shirt\n", "new": HEAD + "2,S-1,7,Linen shirt\n"}
    for name in sequence.split():
        assert importer.report(files[name])["lost"]["lines"] == 0
    assert (importer.baskets(), list(importer.catalogue())) == ([["S-1"]] * 2, ["S-1"])


def test_other_products_and_variants_lend_no_sku(importer):
    importer.report(HEAD + "1,,0,Old mug\n2,HAT,0,Old hat\n")
    square = (
        "Transaction ID,Item,Qty,Price Point Name,SKU,Net Sales\n3,Latte,1,Small,L-S,3\n4,Latte,1,Large,,4\n"
    )
    importer.report(square)
    assert importer.baskets() == [["Old mug"], ["HAT"], ["L-S"], ["Latte"]]


def test_a_dry_run_knows_the_items_of_its_earlier_files(importer):
    (importer.shop.folder / "first").write_text(HEAD + "1,M-1,,Mug\n")
    (importer.shop.folder / "second").write_text(HEAD + "1,,,Mug\n")
    assert "1 would be unchanged" in importer.shop.run("import", "first", "second", "--dry-run").stdout
