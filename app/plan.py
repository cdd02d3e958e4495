"""What a training job is asked to do."""

from typing import Any, Literal

from pydantic import Field

from app.fields import Document, ModelName, Seed, Time

BASKETS = "baskets"
SHOPPERS = "shoppers"
TABLE = "table"
"""The kinds of model. The first two are also the names of the built-in ones."""


class Plan(Document):
    only: Literal["baskets", "shoppers"] | None = None
    horizon_days: int = Field(30, ge=1, le=3650)
    name: ModelName | None = Field(None, description="Train a further shoppers model, and nothing else.")
    since: Time | None = None
    until: Time | None = None
    recipe: Literal["default", "paper"] = "default"
    device: Literal["auto", "cpu", "cuda"] = "auto"
    seed: Seed = 0
    config: dict[str, dict[str, Any]] = Field({}, description="The tables of a --config file.")
    activate: bool = True
