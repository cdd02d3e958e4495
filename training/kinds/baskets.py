"""The `baskets` model: a recommender and a generator."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from app.artifacts.bundle import Bundle
from app.core.catalogue import Catalogue
from app.serving.evaluation import Estimate, Evaluation
from app.serving.kinds import BASKETS, Model, StoredVersion
from training.baskets.config import GeneratorConfig, PaperBasketsConfig, RecommenderConfig, gpu_settings
from training.data import OrderData
from training.kinds.spec import ModelSpec, Task
from training.report import baskets, paper_baskets
from training.report.figures import Metrics, get_in
from training.report.parts import ReportContent

if TYPE_CHECKING:
    from training.run import TrainedModel


class BasketsSpec(ModelSpec[OrderData]):
    kind = BASKETS
    config_types: ClassVar = {
        "default": {"recommender": RecommenderConfig, "generator": GeneratorConfig},
        "paper": {"paper_baskets": PaperBasketsConfig},
    }
    size_counts = ("purchases", "items")

    def gpu_defaults(self, data: OrderData) -> dict[str, dict[str, Any]]:
        return gpu_settings(len(data.sales.baskets))

    def train(self, data: OrderData, task: Task) -> "TrainedModel":
        from training.baskets.model import train_default_baskets, train_paper_baskets

        if task.recipe == "paper":
            return train_paper_baskets(data.sales, task.config["paper_baskets"], task.run)
        return train_default_baskets(data.sales, data.catalogue, run=task.run, **task.config)

    def load(self, stored: StoredVersion, catalogue: Catalogue | None) -> Model:
        from app.serving.baskets_model import BasketsModel

        return BasketsModel(stored, catalogue)

    def evaluation(self, metrics: Metrics) -> Evaluation | None:
        own, popular = (get_in(metrics, name, "ndcg") for name in ("anonymous", "popularity"))
        return Evaluation("NDCG", Estimate(**own), "popularity", Estimate(**popular)) if own else None

    def report(self, metrics: Metrics, bundle: Bundle, name_of: Callable[[str], str]) -> ReportContent:
        if "paper" in bundle.parts:
            return paper_baskets.content(metrics, name_of)
        return baskets.content(metrics, lambda code: name_of(bundle.values["items"][code]))
