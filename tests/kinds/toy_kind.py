"""A whole kind of model, as docs/architecture.md describes: it predicts a basket's size."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from app.artifacts.bundle import Bundle
from app.serving.evaluation import Estimate, Evaluation
from app.serving.kinds import Model
from training.kinds.spec import ModelSpec
from training.report.parts import Axis, Bars, ReportContent, Section, bars
from training.run import TrainedModel
from training.settings import setting


@dataclass(frozen=True)
class SizeConfig:
    offset: float = setting(0.0, ge=0, le=100)


class SizeModel(Model):
    def __init__(self, stored):
        super().__init__(stored)
        self.size = stored.bundle.arrays["size"]

    def probe(self):
        return self.size


class SizeSpec(ModelSpec):
    kind = "size"
    config_types: ClassVar = {recipe: {"size": SizeConfig} for recipe in ("default", "paper")}
    size_counts = ("purchases",)

    def train(self, data, task):
        sizes = data.sales.baskets.purchases().sizes
        size = sizes.mean() + task.config["size"].offset
        metrics = {"within_three": float(np.mean(np.abs(sizes - size) <= 3))}
        return TrainedModel(Bundle({"size": np.array([size])}), metrics, [f"A basket has {size:.1f} items."])

    def load(self, stored, catalogue):
        return SizeModel(stored)

    def evaluation(self, metrics):
        if (share := metrics["within_three"]) is None:
            return None
        return Evaluation("hit rate", Estimate(share, share, share), "guessing", Estimate(0.1, 0.1, 0.1))

    def report(self, metrics, bundle, name_of):
        share = metrics["within_three"]
        chart = bars("Hit rate", "", ["Pannier"], Axis("Share", "percent"), Bars("Share", [share]))
        return ReportContent(
            f"It is within three items {share:.0%} of the time.", {}, [Section("Accuracy", [chart])]
        )
