"""The settings of every trainer, as the tables of a --config file."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from app.errors import BadInput, describe_faults
from training.baskets.generator.config import GeneratorConfig
from training.baskets.paper.config import PaperBasketsConfig
from training.baskets.recommender.config import RecommenderConfig
from training.propensity.config import PaperPropensityConfig, PropensityConfig


class Config(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    recommender: RecommenderConfig = RecommenderConfig()
    generator: GeneratorConfig = GeneratorConfig()
    propensity: PropensityConfig = PropensityConfig()
    paper_baskets: PaperBasketsConfig = PaperBasketsConfig()
    paper_propensity: PaperPropensityConfig = PaperPropensityConfig()


def parse_config(tables: Mapping[str, Any]) -> Config:
    try:
        return Config.model_validate(tables)
    except ValidationError as invalid:
        raise BadInput(
            f"The training configuration is wrong. {describe_faults(invalid.errors())} "
            f"Its tables are {', '.join(Config.model_fields)}."
        ) from None
