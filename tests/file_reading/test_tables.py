import numpy as np
import polars as pl
import pytest

from app.core.errors import BadInput
from app.importer.items import read_items
from app.importer.options import FileOptions
from app.importer.tables import read_shopper_ids, read_table


def test_a_table_as_a_spreadsheet_saves_it(files):
    content = (
        "Visits in March;;;;;;\n;;;;;;\nzip;spend;share;new;joined;kids;\n;€;%;;;-;\n"
        "01067;1.299,5;12%;TRUE;14.03.2026;1;\n;;;;;;\n80331;n/a;5%;false;;3+;\n10115;1.000;;;1.2.2026;2;\n"
        "Total;2.299,5;;;;;\n"
    )
    table = read_table(files.save(content), FileOptions())
    assert list(table) == ["zip", "spend", "share", "new", "joined", "kids"]
    np.testing.assert_array_equal(table["spend"], [1299.5, np.nan, 1000])
    np.testing.assert_array_equal(table["share"], [12, 5, np.nan])
    assert table["zip"].tolist() == ["01067", "80331", "10115"]
    assert table["new"].tolist() == ["true", "false", None]
    assert table["joined"].tolist() == ["2026-03-14", None, "2026-02-01"]
    assert table["kids"].tolist() == ["1", "3+", "2"]


def test_typed_numbers_are_exact_and_rows_of_nulls_stay(files):
    values = [0.1 + 0.2, 1e-300, 1.5e300, -1.234, None, 1234567890123456789.0]
    pl.DataFrame({"x": values, "y": [True, False, True, False, None, True]}).write_parquet(files.folder / "t")
    table = read_table(files.folder / "t", FileOptions())
    np.testing.assert_array_equal(table["x"], np.array(values, dtype=float))
    assert table["y"].tolist() == ["true", "false", "true", "false", None, "true"]


def test_a_slip_among_numbers_does_not_turn_them_into_categories(files):
    content = "age,y\n" + "".join(f"{age},1\n" for age in range(20, 50)) + "3o,1\n"
    with pytest.raises(BadInput, match="line 32, column 'age': '3o'"):
        read_table(files.save(content), FileOptions())


@pytest.mark.parametrize(
    "content", ["007\n7\n\n007\n", "Customer ID\n007\n7\n", "List\nx;member\n1;007\n2;guest\n3;7\n"]
)
def test_shopper_lists(files, content):
    assert read_shopper_ids(files.save(content), FileOptions()) == ["007", "7"]


def test_a_product_list(files):
    content = "ID;SKU;Name;Retail price;In stock;Kategorie\n"
    content += "1;007;Tea;2,50;1;Drinks\n2;;Set;;;\n3;B;;;no;\n4;B;Jam;;;\n"
    listed = read_items(files.save(content), FileOptions())
    assert listed.items.rows() == [
        ("007", "Tea", "Drinks", 2.5, True),
        ("2", "Set", None, None, None),
        ("B", "Jam", None, None, False),
    ]
    assert listed.set_aside == {"repeated item": 1}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("item,price\na,1\na,2\n", "line 3, item 'a' comes again with another price"),
        ("item,price\na,-1\n", "negative"),
        ("item,available\na,maybe\n", "'maybe' is neither yes nor no"),
        ("item,colour\na,red\n", "--column name="),
    ],
)
def test_a_doubtful_product_list_is_refused(files, content, cause):
    with pytest.raises(BadInput, match=cause):
        read_items(files.save(content), FileOptions())
