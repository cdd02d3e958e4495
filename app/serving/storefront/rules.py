"""A merchandiser's rules: what one may say, and setting and listing them."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Self
from zoneinfo import ZoneInfo

from pydantic import Field, model_validator

from app.baskets.labels import Labels, categories_of
from app.core.catalogue import Catalogue
from app.core.errors import BadInput
from app.core.times import FOREVER, UNDATED, now_us, parse_time
from app.database.connection import Database
from app.database.rules import read_stored_rules, store_rule
from app.serving.fields import Id, Label, Name, StrictModel, Time
from app.serving.storefront.requests import Placement


class Selection(StrictModel):
    """The items that any of these name."""

    items: list[Id] = Field(
        [], max_length=10_000, fail_fast=True, description="Ids of items, or names of groups."
    )
    categories: list[Label] = Field([], max_length=1_000, fail_fast=True)
    tags: list[Label] = Field([], max_length=1_000, fail_fast=True)

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.items or self.categories or self.tags):
            raise ValueError("Name at least one of items, categories or tags")
        return self


class Rule(Selection):
    action: Literal["boost", "pin", "hide"]
    factor: float | None = Field(None, ge=0.001, le=1_000, description="Of a boost. Under 1 it buries.")
    position: int | None = Field(None, ge=1, le=1_000, description="Of a pin, from 1.")
    when_cart_has: Selection | None = None
    placements: list[Placement] | None = Field(None, min_length=1, max_length=100, fail_fast=True)
    start: Time | None = Field(None, alias="from")
    until: Time | None = Field(None, description="A date includes that whole day.")

    @model_validator(mode="after")
    def _fits_action(self) -> Self:
        for field, action in (("factor", "boost"), ("position", "pin")):
            if self.action == action and getattr(self, field) is None:
                raise ValueError(f"{field}: A {action} needs one")
            if self.action != action and getattr(self, field) is not None:
                raise ValueError(f"{field}: Only a {action} has one")
        return self

    def span(self, timezone: ZoneInfo) -> tuple[int, int]:
        """Its first and last microsecond."""
        ends = {"from": UNDATED, "until": FOREVER}
        for field, text in (("from", self.start), ("until", self.until)):
            try:
                ends[field] = (
                    ends[field] if text is None else parse_time(text, timezone, end_of_day=field == "until")
                )
            except BadInput as refusal:
                raise BadInput(f"{field}: {refusal.message}") from None
        return ends["from"], ends["until"]


class RuleName(StrictModel):
    name: Name


class RuleSet(NamedTuple):
    rules: Mapping[str, Rule]
    timezone: ZoneInfo


NO_RULES = RuleSet({}, ZoneInfo("UTC"))


def read_rules(database: Database, timezone: ZoneInfo) -> RuleSet:
    stored = read_stored_rules(database).items()
    return RuleSet({name: Rule.model_validate_json(text) for name, text in stored}, timezone)


def set_rule(database: Database, timezone: ZoneInfo, name: str, rule: Rule) -> RuleSet:
    first_us, last_us = rule.span(timezone)
    if last_us < first_us:
        raise BadInput("until: It lies before `from`, so the rule would never apply.")
    store_rule(database, name, rule.model_dump_json(by_alias=True, exclude_defaults=True))
    return RuleSet({name: rule}, timezone)


def describe_rules(rule_set: RuleSet, catalogue: Catalogue) -> list[dict[str, Any]]:
    """Each with its state, and with what it names that the catalogue lacks, which may be a slip."""
    entries, now = catalogue.values(), now_us()
    groups = {entry.group for entry in entries}
    categories = Labels([categories_of(category) for category in {entry.category for entry in entries}])
    tags = Labels([entry.tags for entry in entries])

    def describe(name: str, rule: Rule) -> dict[str, Any]:
        first_us, last_us = rule.span(rule_set.timezone)
        named = list(filter(None, (rule, rule.when_cart_has)))
        items = dict.fromkeys(item for part in named for item in part.items)
        return {
            "name": name,
            **rule.model_dump(by_alias=True, exclude_defaults=True),
            "state": "scheduled" if now < first_us else "expired" if now > last_us else "active",
            "unknown_items": [item for item in items if item not in catalogue and item not in groups],
            "unknown_categories": categories.unknown(label for part in named for label in part.categories),
            "unknown_tags": tags.unknown(label for part in named for label in part.tags),
        }

    return [describe(name, rule) for name, rule in rule_set.rules.items()]
