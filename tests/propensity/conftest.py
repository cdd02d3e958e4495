import json

import pytest

from app.artifacts.bundle import Bundle
from app.core.catalogue import Item
from app.database.bulk import training_data_from_lines
from app.propensity.shoppers import ShopperScorer
from app.propensity.tables import TableScorer
from pannier.demo.grocer import simulate
from tests.propensity.shops import QUICK, visits_table
from training.propensity.shoppers import train_shoppers
from training.propensity.tables import train_table
from training.propensity.trainer import one_thread
from training.run import Run


def stored(bundle):
    """As a version folder gives it back."""
    values = json.loads(json.dumps(bundle.values, allow_nan=False))
    return Bundle(bundle.arrays, values, {name: stored(part) for name, part in bundle.parts.items()})


@pytest.fixture(autouse=True)
def _as_a_server_scores():
    with one_thread():
        yield


@pytest.fixture(scope="session")
def grocery():
    return simulate(shoppers=600, days=200, seed=1)


@pytest.fixture(scope="session")
def grocery_sales(grocery):
    return training_data_from_lines(grocery.lines)


@pytest.fixture(scope="session")
def shopper_model(grocery, grocery_sales):
    categories = grocery.catalogue.select("item", "category").iter_rows()
    catalogue = {item: Item(category=category) for item, category in categories}
    return train_shoppers(grocery_sales, catalogue, 5, QUICK, Run())


@pytest.fixture(scope="session")
def shopper_scorer(shopper_model):
    return ShopperScorer(stored(shopper_model.bundle))


@pytest.fixture(scope="session")
def table_model():
    return train_table(visits_table(4_000)[0], "bought", None, (), QUICK, Run(), ignored=["note"])


@pytest.fixture(scope="session")
def table_scorer(table_model):
    return TableScorer(stored(table_model.bundle))
