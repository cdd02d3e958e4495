"""The two kinds of propensity model: from shoppers' stored histories, and from a user's table."""

from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar

from app.artifacts.bundle import Bundle
from app.core.catalogue import Catalogue
from app.serving.evaluation import Estimate, Evaluation
from app.serving.kinds import SHOPPERS, Model, StoredVersion
from training.data import LabelledTable, OrderData
from training.kinds.spec import Data, ModelSpec, Task
from training.propensity.config import PaperPropensityConfig, PropensityConfig
from training.report import propensity
from training.report.figures import Metrics
from training.report.parts import ReportContent

if TYPE_CHECKING:
    from training.run import TrainedModel

_TABLES = {"default": "propensity", "paper": "paper_propensity"}
_MAX_MISCALIBRATION = 2.5
_MIN_EVENTS = 20


class _PropensitySpec(ModelSpec[Data]):
    config_types: ClassVar = {
        "default": {"propensity": PropensityConfig},
        "paper": {"paper_propensity": PaperPropensityConfig},
    }
    takes_names = True

    def evaluation(self, metrics: Metrics) -> Evaluation | None:
        if not (network := metrics["network"]):
            return None
        ratio = network["predicted_over_observed"]
        observed = metrics["held_out"]["positives"]
        is_off = not 1 / _MAX_MISCALIBRATION <= ratio <= _MAX_MISCALIBRATION
        said = f"On held-out data its probabilities came to {ratio:.2f} times the observed rate."
        miscalibration = said if is_off and max(observed, ratio * observed) >= _MIN_EVENTS else None
        auc = Estimate(network["auc"], *network["auc_interval"])
        return Evaluation("AUC", auc, "guessing", Estimate(0.5, 0.5, 0.5), miscalibration)

    def report(self, metrics: Metrics, bundle: Bundle, name_of: Callable[[str], str]) -> ReportContent:
        return propensity.content(metrics)


class ShoppersSpec(_PropensitySpec[OrderData]):
    kind = SHOPPERS
    plan_options = ("horizon_days",)
    size_counts = ("purchases", "shoppers")

    def train(self, data: OrderData, task: Task) -> "TrainedModel":
        from training.propensity.shoppers import train_shoppers

        config = task.config[_TABLES[task.recipe]]
        return train_shoppers(data.sales, data.catalogue, task.config["horizon_days"], config, task.run)

    def load(self, stored: StoredVersion, catalogue: Catalogue | None) -> Model:
        from app.serving.propensity_models import ShoppersModel

        return ShoppersModel(stored)


class TableSpec(_PropensitySpec[LabelledTable]):
    kind = "table"
    from_orders = False

    def train(self, data: LabelledTable, task: Task) -> "TrainedModel":
        from training.propensity.tables import train_table

        config = task.config[_TABLES[task.recipe]]
        return train_table(data.columns, data.label, data.positive, data.keep, config, task.run, data.ignore)

    def load(self, stored: StoredVersion, catalogue: Catalogue | None) -> Model:
        from app.serving.propensity_models import TableModel

        return TableModel(stored)
