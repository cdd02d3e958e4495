"""Loaded versions of the two kinds of propensity model."""

import numpy as np

from app.core.arrays import Floats
from app.core.baskets import one_purchase
from app.propensity.shoppers import ShopperScorer
from app.propensity.tables import TableScorer
from app.serving.kinds import Model, StoredVersion


class ShoppersModel(Model):
    def __init__(self, stored: StoredVersion) -> None:
        super().__init__(stored)
        self.scorer = ShopperScorer(stored.bundle)
        self.code = {item: code for code, item in enumerate(self.scorer.items)}

    def probe(self) -> Floats:
        history = one_purchase(0 if self.code else -1)
        return self.scorer.score(history, np.array(history.baskets.day), explain=True).probabilities


class TableModel(Model):
    def __init__(self, stored: StoredVersion) -> None:
        super().__init__(stored)
        self.scorer = TableScorer(stored.bundle)

    def probe(self) -> Floats:
        return self.scorer.score_rows([dict.fromkeys(self.scorer.features)], explain=True).probabilities
