import pytest

from app.baskets.recommender.scorer import DefaultRecommender
from app.baskets.shelf import Shelf
from app.catalogue import Item
from training.baskets.recommender.config import RecommenderConfig
from training.baskets.recommender.trainer import train_recommender
from training.run import Run


@pytest.fixture(scope="session")
def catalogue(grocer):
    rows = grocer.catalogue.select("item", "name", "category").iter_rows()
    return {item: Item(name, category) for item, name, category in rows}


@pytest.fixture(scope="session")
def trained(sales, catalogue):
    return train_recommender(sales, catalogue, RecommenderConfig(), Run())


@pytest.fixture(scope="session")
def shelf(sales):
    return Shelf(sales.items, {})


@pytest.fixture(scope="session")
def recommender(trained, shelf):
    return DefaultRecommender(trained.bundle, shelf)


@pytest.fixture(scope="session")
def meals(grocer, shelf):
    """As codes."""
    return [[shelf.code[item] for item in meal] for meal in grocer.meals.values()]


@pytest.fixture(scope="session")
def now(sales):
    return float(sales.ledger.day[-1])
