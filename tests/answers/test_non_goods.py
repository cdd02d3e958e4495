import json
from contextlib import closing

import pytest

from app.database.connection import Database
from app.database.items import read_catalogue, set_items
from app.database.non_goods import is_non_goods
from tests.support.receipts import put, receipt

CHARGES = (
    "Tip for the team|Delivery Charge Zone A|Shipping to Canada|UPS Ground|Discount code SAVE10|"
    "POSTAGE|DOTCOM POSTAGE|Next Day Carriage|Shipping|Standard Shipping (3-5 days)|"
    "Shipping - Royal Mail 24|P&P|Delivery charge|Route Package Protection|Tip|Tip (15%)|Driver tip|"
    "Gratuity|Service Charge 12.5%|Bank Charges|AMAZON FEE|Card surcharge|Sales commission|Custom Amount|"
    "Manual|Discount|Staff discount|Sales tax|Rounding|PACKING CHARGE|Adjust bad debt|Bottle deposit|"
    "Versandkosten|Frais de port|Gastos de envío|Trinkgeld"
)
NOTES = (
    "damaged|Damages|?|???missing|check|Found by jo|thrown away-can't sell.|Unsaleable, destroyed.|wet/rusty"
)
GOODS = (
    "Costume de fée|Zahn-Fee|Delivery - The Board Game|"
    "Tip jar|French carriage lantern|Felt tip|PG Tips 80 bags|Steak tips|Postcard|Poste France cushion|"
    "Fence post|Baby carriage|Shipping box, large|Postage stamp stickers|Mug with free postage|"
    "Kiki's Delivery Service|Owner's manual|Fast charge cable|Coffee|Toffee|Check shirt|Wet wipes|"
    "Broken biscuits|Lost sock sign|Ruby port|Port|Porto|Tax disc holder|Gift card|Water|Cover|"
    "Pickup truck|Amazon Echo|12345|绿茶"
)


@pytest.mark.parametrize("name", [*CHARGES.split("|"), *NOTES.split("|")])
def test_these_are_no_goods(name):
    assert is_non_goods("SKU-1", name, listed=False)
    assert is_non_goods(name, None, listed=True) == (name in CHARGES.split("|") or name == "?")


@pytest.mark.parametrize("name", GOODS.split("|"))
def test_these_are_goods(name):
    assert not is_non_goods("TIP", name, listed=False)


def test_a_posted_tip_starts_out_hidden_and_the_shops_flag_wins(database):
    put(database, receipt("1", "Tip", "tea"))
    flags = [read_catalogue(database)["Tip"].recommendable]
    for flag in (True, None):
        set_items(database, [{"item": "Tip", "recommendable": flag}])
        put(database, receipt(f"{flag}", "Tip"))
        flags.append(read_catalogue(database)["Tip"].recommendable)
    assert flags == [False, True, False]


def test_an_import_lists_them_and_keeps_their_lines(shop):
    (shop.folder / "orders.csv").write_text(
        "Order ID,SKU,Description,Quantity,Unit price\n1,P,Postage,1,3\n1,M1,Mug,1,5\n"
        "2,M1,damaged,-1,0\n3,M1,damaged,-1,0\n" + "".join(f"{n},E,To Ann no {n},1,9\n" for n in range(4, 7))
    )
    assert "  P: Postage" in shop.run("import", "orders.csv", "--dry-run").stdout
    [report] = json.loads(shop.run("import", "orders.csv", "--json").stdout)["files"]
    assert report["non_goods"] == [{"item": "P", "name": "Postage"}]
    [report] = json.loads(shop.run("import", "orders.csv", "--dry-run", "--json").stdout)["files"]
    names = {line["item"]: line["name"] for order in report["sample"] for line in order["items"]}
    assert names == {"P": "Postage", "M1": "Mug", "E": None}

    (shop.folder / "items.csv").write_text("item,name,recommendable\nP,Postage,yes\nT,Tip,\nB,Lost,\n")
    listed = json.loads(shop.run("import-items", "items.csv", "--json").stdout)
    assert listed["non_goods"] == [{"item": "T", "name": "Tip"}]
    assert "no goods" not in shop.run("import", "orders.csv").stdout


def test_a_name_is_private_and_replaceable_until_two_buyers_have_it(shop):
    def imported(*rows):
        (shop.folder / "orders.csv").write_text(
            "\n".join(["Order ID,Customer ID,SKU,Item Name,Unit price", *rows])
        )
        assert shop.run("import", "orders.csv").exit_code == 0
        with closing(Database(f"sqlite:///{shop.folder}/.pannier/pannier.db")) as database:
            entry = read_catalogue(database)["E1"]
        return entry.name, entry.name_is_private

    assert imported("1,,E1,Given away,0", "2,,E1,Given away,0") == ("Given away", True)
    assert imported("3,ann,E1,To Ann,5", "4,ann,E1,To Ann,5") == ("To Ann", True)
    assert imported("4,ann,E1,To Ann,5") == imported("5,,E1,damaged,0") == ("To Ann", True)
    shop.run("erase", "ann")
    assert b"To Ann" not in (shop.folder / ".pannier/pannier.db").read_bytes()
    assert imported("6,bo,E1,Engraving,5") == ("Engraving", True)
    assert imported("7,,E1,Engraving,5") == imported("8,cy,E1,To Cy,5") == ("Engraving", False)
