import pytest

from app.baskets.paper.sampling import ItemSets
from training.baskets.config import PaperBasketsConfig
from training.baskets.paper.trainer import train_paper
from training.run import Run


@pytest.fixture(scope="session")
def baskets(sales):
    purchases = sales.baskets.purchases()
    return ItemSets(purchases.starts, purchases.items)


@pytest.fixture(scope="session")
def trained(sales):
    config = PaperBasketsConfig(hidden_sizes=(2, 200), folds=2, steps=2_000)
    return train_paper(sales, config, Run())
