from datetime import timedelta

import polars as pl
import pytest
from sqlalchemy import select, update

from app.core.catalogue import Item
from app.core.errors import Conflict, NotFound
from app.database.erasure import erase
from app.database.imports import read_imports
from app.database.items import delete_item, import_items, read_catalogue, set_items
from app.database.queries import read_totals, read_transaction
from app.database.schema import imports, undo_transactions
from app.database.transactions import delete_transaction, read_statuses
from app.database.undo import undo_import
from tests.support.receipts import put, receipt

MONDAY = "2026-03-02T10:00"


def items_of(database, transaction_id):
    found = read_transaction(database, transaction_id)
    return found and [line["item"] for line in found["items"]]


def records(database):
    with database.read() as connection:
        return connection.execute(select(undo_transactions)).all()


def test_what_has_changed_again_is_left_and_reported(database):
    put(database, *(receipt(name, "tea") for name in "abc"))
    put(database, *(receipt(name, "jam") for name in "abcde"), file="wrong.csv")
    put(database, receipt("a", "mug"), receipt("d", "mug"))
    delete_transaction(database, "b")
    report = undo_import(database, None)
    assert report["transactions"] == {"removed": 1, "restored": 1, "left": 3, "left_ids": ["a", "d"]}
    assert [items_of(database, name) for name in "abcde"] == [["mug"], None, ["tea"], ["mug"], None]
    assert read_catalogue(database).keys() == {"tea", "mug"}


def test_names_and_status_words_go_back_and_an_item_that_is_still_sold_stays(database):
    put(database, receipt("1", "tea"))
    names = pl.DataFrame({"item": ["tea", "jam", "mug"], "name": ["T?a", "J?m", "M?g"]})
    put(database, receipt("2", "tea", "jam", "mug"), file="f", items=names, statuses={"held": "unpaid"})
    put(database, receipt("3", "jam"))
    assert read_statuses(database) == {"held": "unpaid"}
    assert undo_import(database, None)["items"] == {
        "removed": 1,
        "restored": 2,
        "left": 1,
        "left_ids": ["jam"],
    }
    assert (read_catalogue(database), read_statuses(database)) == ({"jam": Item(), "tea": Item()}, {})


def test_a_product_list_is_undone_field_by_field(database):
    set_items(database, [{"item": "tea", "name": "Tea", "price": 3.0}])
    listed = pl.DataFrame({"item": ["tea", "jam"], "name": ["T?a", "J?m"], "price": [300.0, 200.0]})
    assert import_items(database, listed, "f", dry_run=True) == (1, 0, 1, None)
    assert import_items(database, listed, "f") == (1, 0, 1, 1)
    set_items(database, [{"item": "tea", "price": 4.0}])
    assert undo_import(database, 1)["items"]["left_ids"] == ["tea"]
    assert read_catalogue(database) == {"tea": Item("Tea", price=4, listed=True)}


def test_nothing_of_an_erased_shopper_is_kept_or_comes_back(database):
    put(database, receipt("1", "tea", time=MONDAY), receipt("2", "tea", shopper="leaver", time=MONDAY))
    corrected = (
        receipt("1", "jam", shopper="leaver", time=MONDAY),
        receipt("2", "jam", shopper="c2", time=MONDAY),
    )
    put(database, *corrected, file="f", replace=True)
    erase(database, ["leaver"])
    assert records(database) == []
    assert undo_import(database, None)["transactions"]["left"] == 2
    assert (items_of(database, "1"), read_transaction(database, "2")["shopper_id"]) == (None, "c2")


def test_the_newest_twenty_can_be_undone_once_within_thirty_days(database):
    for number in range(23):
        put(database, receipt("1", f"item {number}"), file=f"{number}.csv")
    assert [entry["id"] for entry in read_imports(database)] == list(range(23, 3, -1))
    assert len(records(database)) == 20
    assert [undo_import(database, None)["undone"]["file"] for _ in range(2)] == ["22.csv", "21.csv"]
    with database.write() as connection:
        month_ago = imports.c.created_us - timedelta(days=30) // timedelta(microseconds=1)
        connection.execute(update(imports).where(imports.c.import_id <= 10).values(created_us=month_ago))
    assert [entry["id"] for entry in read_imports(database)] == list(range(21, 10, -1))
    for gone in (3, 10, 23, 24):
        with pytest.raises(NotFound, match=f"Import {gone} cannot be undone"):
            undo_import(database, gone)


def test_only_an_item_that_no_order_holds_can_be_deleted(database):
    put(database, receipt("1", '12" 100%', "Tea"))
    put(database, receipt("1", '12" 100%', "tea"), file="f")
    with pytest.raises(Conflict, match="recommendable"):
        delete_item(database, '12" 100%')
    delete_item(database, "Tea")
    with pytest.raises(NotFound):
        delete_item(database, "Tea")
    undo_import(database, None)
    assert read_catalogue(database).keys() == {'12" 100%', "Tea"}
    assert read_totals(database).transactions == 1


def test_changes_that_cancel_out_are_undone_in_any_order(database):
    for meaning in ("sale", "unpaid", "sale"):
        put(database, receipt("1", "tea"), file="f", statuses={"held": meaning})
    for number in (2, 3):
        undo_import(database, number)
    assert read_statuses(database) == {"held": "sale"}


def test_an_item_that_one_undo_brings_back_goes_with_the_next(database):
    for name, item in (("a", "tea"), ("b", "tea"), ("b", "jam")):
        put(database, receipt(name, item), file="f")
    for number, left in ((1, {"jam"}), (3, {"tea"}), (2, set())):
        undo_import(database, number)
        assert read_catalogue(database).keys() == left
