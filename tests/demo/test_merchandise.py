import tomllib
from importlib.resources import files

import polars as pl
import pytest

from app.core.lines import LINES
from pannier.demo.merchandise import merchandise


@pytest.fixture(scope="module")
def stocked(simulated):
    return merchandise(simulated)


def test_sales_are_split_among_a_products_packs(simulated, stocked):
    lines = stocked.lines.join(stocked.catalogue, "item", maintain_order="left", suffix="_listed")
    assert stocked.lines.schema == LINES
    assert stocked.lines.drop("item", "price").equals(simulated.lines.drop("item", "price"))
    assert lines["group"].fill_null(lines["item"]).to_list() == simulated.lines["item"].to_list()
    assert lines["price"].equals(lines["price_listed"])
    flour = lines.filter(group="flour")
    shares = dict(flour["item"].value_counts(normalize=True).rows())
    assert shares == pytest.approx({"flour": 0.65, "flour-500g": 0.2, "flour-3kg": 0.15}, abs=0.1)
    known = flour.drop_nulls("shopper_id")
    assert known.n_unique(["shopper_id", "item"]) == known["shopper_id"].n_unique()
    assert merchandise(simulated).lines.equals(stocked.lines)


def test_items_keep_their_ids_and_gain_costs_and_tags(simulated, stocked):
    catalogue = stocked.catalogue
    assert (
        catalogue.select(simulated.catalogue.columns)
        .head(len(simulated.catalogue))
        .equals(simulated.catalogue)
    )
    assert catalogue["item"].is_unique().all()
    assert (catalogue["cost"] / catalogue["price"]).is_between(0.4, 0.95).all()
    found = {row[0]: row[1:] for row in catalogue.select("item", "name", "group", "tags").rows()}
    assert found["minced-beef-250g"] == ("Minced beef 250 g", "minced-beef", ["meat"])
    assert found["port"] == ("Port 75 cl", None, ["alcohol", "clearance"])
    assert (found["apples"][2], found["eggs"][1:]) == (["vegan"], ("eggs", None))


def test_tags_name_only_what_the_grocer_sells(simulated):
    plan = tomllib.loads(files("pannier.demo").joinpath("merchandise.toml").read_text())
    for column, key in (("item", "products"), ("category", "categories")):
        named = pl.Series([name for on in plan["tags"].values() for name in on.get(key, [])])
        assert set(named) <= set(simulated.catalogue[column])
