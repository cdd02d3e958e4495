import polars as pl

from app.core.catalogue import Item
from app.core.search import search, search_entries
from app.database.items import import_items, read_catalogue, read_catalogue_revision, set_items
from tests.support.receipts import put, receipt


def test_fields_merge_and_only_a_given_null_clears(database):
    set_items(database, [{"item": "tea", "name": "Tea", "price": 3.0}, {"item": "tea", "available": False}])
    import_items(
        database,
        pl.DataFrame({"item": ["tea", "jam"], "name": [None, "Jam"], "category": ["Drinks", None]}),
        "items.csv",
    )
    assert read_catalogue(database) == {
        "jam": Item("Jam", listed=True),
        "tea": Item("Tea", "Drinks", 3, available=False, listed=True),
    }
    set_items(database, [{"item": "tea", "price": None, "available": None}])
    assert read_catalogue(database)["tea"] == Item("Tea", "Drinks", listed=True)


def test_orders_fill_gaps_in_the_catalogue_and_overwrite_nothing(database):
    set_items(database, [{"item": "tea", "name": "Assam tea"}])
    described = pl.DataFrame({"item": ["tea"], "name": ["TEA ASM"], "category": ["Drinks"]})
    put(database, receipt("1", "tea", "jam"), items=described)
    assert read_catalogue(database) == {"jam": Item(), "tea": Item("Assam tea", "Drinks", listed=True)}


def test_an_order_of_known_items_does_not_make_replicas_reload(database):
    put(database, receipt("1", "tea"))
    before = read_catalogue_revision(database)
    put(database, receipt("2", "tea"))
    assert read_catalogue_revision(database) == before
    put(database, receipt("3", "jam"))
    assert read_catalogue_revision(database) > before


def test_search_ignores_case_and_accents_and_puts_the_closest_first():
    catalogue = {
        "1": Item("Sour cream"),
        "2": Item("Crème fraîche", "Dairy"),
        "3": Item("Cream"),
        "100%": Item(),
    }
    entries = search_entries(catalogue)
    assert search(entries, "CREAM") == ["3", "1"]
    assert search(entries, "dairy creme") == ["2"]
    assert search(entries, "%") == ["100%"]
    assert search(entries, "1") == ["1", "100%"]
