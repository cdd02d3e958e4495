import pytest

from app.baskets.item_index import ItemIndex
from app.baskets.recommender.scorer import DefaultRecommender
from app.core.catalogue import Item
from training.baskets.config import RecommenderConfig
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
def item_index(sales):
    return ItemIndex(sales.items, {})


@pytest.fixture(scope="session")
def recommender(trained, item_index):
    return DefaultRecommender(trained.bundle, item_index)


@pytest.fixture(scope="session")
def meals(grocer, item_index):
    """As codes."""
    return [[item_index.code[item] for item in meal] for meal in grocer.meals.values()]


@pytest.fixture(scope="session")
def now(sales):
    return float(sales.baskets.day[-1])
