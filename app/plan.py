"""What a training job is asked to do."""

from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, model_validator

from app.errors import BadInput
from app.fields import Document, ModelName, Seed, Time
from app.times import FOREVER, UNDATED, parse_time

BASKETS = "baskets"
SHOPPERS = "shoppers"
TABLE = "table"
"""The kinds of model. The first two are also the names of the built-in ones."""

Key = Annotated[str, Field(pattern=r"^[a-z_0-9]{1,64}$")]
Setting = bool | int | float | Annotated[str, Field(pattern=r"^[\w.-]{1,64}$")]


class Plan(Document):
    only: Literal["baskets", "shoppers"] | None = None
    horizon_days: int = Field(30, ge=1, le=3650)
    name: ModelName | None = Field(None, description="Train a further shoppers model, and nothing else.")
    since: Time | None = None
    until: Time | None = None
    recipe: Literal["default", "paper"] = "default"
    device: Literal["auto", "cpu", "cuda"] = "auto"
    seed: Seed = 0
    config: dict[Key, dict[Key, Setting | list[Setting]]] = Field(
        {}, description="The tables of a --config file."
    )
    activate: bool = True
    named_models: bool | None = Field(
        None,
        description="Also train each named shoppers model again, as its active version was trained. "
        "Unless given, a job does so if it sets none of only, name, since, until and recipe.",
    )

    @property
    def includes_named(self) -> bool:
        plain = not (self.only or self.name or self.since or self.until) and self.recipe == "default"
        return plain if self.named_models is None else self.named_models

    @model_validator(mode="after")
    def _one_model(self) -> Self:
        if self.name and self.only == BASKETS:
            raise ValueError("A name makes a further shoppers model, so it cannot go with only baskets")
        return self

    def span(self, timezone: ZoneInfo) -> tuple[int, int]:
        """Undated transactions count as old, so any `since` leaves them out."""
        since = parse_time(self.since, timezone) if self.since else UNDATED
        until = parse_time(self.until, timezone, end_of_day=True) if self.until else FOREVER
        if since > until:
            raise BadInput("`since` lies after `until`. Swap them.")
        return since, until
