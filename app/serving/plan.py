"""What a training job is asked to do, and the one check of it, which commands, routes and workers share."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from app.core.errors import BadInput, describe_errors
from app.core.times import FOREVER, UNDATED, parse_time
from app.serving.fields import Name, Seed, StrictModel, Time
from app.serving.kinds import ServingSpec

Key = Annotated[str, Field(pattern=r"^[a-z_0-9]{1,64}$")]
Setting = bool | int | float | Annotated[str, Field(pattern=r"^[\w.-]{1,64}$")]
_CONFIG_RULES = ConfigDict(extra="forbid", allow_inf_nan=False)


class TrainingPlan(StrictModel):
    only: Name | None = Field(None, description="Train just this kind: baskets or shoppers.")
    horizon_days: int = Field(30, ge=1, le=3650)
    name: Name | None = Field(None, description="Train a further shoppers model, and nothing else.")
    since: Time | None = None
    until: Time | None = None
    recipe: Literal["default", "paper"] = "default"
    device: Literal["auto", "cpu", "cuda"] = "auto"
    seed: Seed = 0
    config: dict[Key, dict[Key, Setting | list[Setting]]] = Field({}, description="As in a --config file.")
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

    def span(self, timezone: ZoneInfo) -> tuple[int, int]:
        """Undated transactions count as old, so any `since` leaves them out."""
        since = parse_time(self.since, timezone) if self.since else UNDATED
        until = parse_time(self.until, timezone, end_of_day=True) if self.until else FOREVER
        if since > until:
            raise BadInput("`since` lies after `until`. Swap them.")
        return since, until


def check_plan(plan: TrainingPlan, kinds: Mapping[str, ServingSpec], timezone: ZoneInfo) -> None:
    """Refuse now what would fail only once a job has begun."""
    choices = [kind for kind, spec in kinds.items() if spec.from_orders]
    if plan.only and plan.only not in choices:
        raise BadInput(f"`--only` takes one of {', '.join(choices)}.")
    if plan.only and plan.name and not kinds[plan.only].takes_names:
        raise BadInput(f"A name makes a further shoppers model, so it cannot go with `--only {plan.only}`.")
    plan.span(timezone)
    parse_config(plan.config, kinds)


def parse_config(tables: Mapping[str, Any], kinds: Mapping[str, ServingSpec]) -> BaseModel:
    """It has an attribute for every table that any kind reads."""
    recipes = (types for spec in kinds.values() for types in spec.config_types.values())
    fields: dict[str, Any] = {name: (type_, type_()) for types in recipes for name, type_ in types.items()}
    schema: type[BaseModel] = create_model("Config", __config__=_CONFIG_RULES, **fields)
    try:
        return schema.model_validate(tables)
    except ValidationError as invalid:
        raise BadInput(
            f"The training configuration is wrong. {describe_errors(invalid.errors())} "
            f"Its tables are {', '.join(fields)}."
        ) from None
