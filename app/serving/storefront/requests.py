"""What a list may be asked for."""

from typing import Annotated, Any

from pydantic import AfterValidator, AliasChoices, Field
from pydantic.json_schema import SkipJsonSchema

from app.baskets.query import RankBy
from app.core import limits
from app.serving.fields import Id, Label, ShopperId, StrictModel, Text

Placement = Annotated[Label, AfterValidator(str.casefold)]
_LIGHT = 100
"""A request with no more items or answers than this is quicker to serve than to hand to a thread."""
_LIGHT_WITH_VARIETY = 20


class ListRequest(StrictModel):
    k: int = Field(10, ge=1, le=1_000)
    exclude: list[Id] | None = Field(None, max_length=10_000, fail_fast=True)
    candidates: list[Id] | None = Field(
        None, max_length=10_000, fail_fast=True, description="Score only these."
    )
    categories: list[Text] | None = Field(None, max_length=1_000, fail_fast=True)
    exclude_categories: list[Text] | None = Field(None, max_length=1_000, fail_fast=True)
    tags: list[Text] | None = Field(None, max_length=1_000, fail_fast=True, description="Any of these.")
    min_price: float | None = Field(None, ge=0, le=limits.AMOUNT)
    max_price: float | None = Field(None, ge=0, le=limits.AMOUNT)
    variants: bool = Field(
        False, description="Allow several items of a group, and those of the given items' groups."
    )
    variety: float = Field(
        0, ge=0, le=1, description="How much to give up for entries unlike those above them."
    )
    details: bool = Field(False, description="Add each entry's price, category, link and picture.")
    placement: Placement | None = Field(None, description="A label such as `cart`, which rules may name.")

    def filters_catalogue(self) -> bool:
        """Whether it has a filter that looks at every item."""
        filters = self.categories, self.exclude_categories, self.tags, self.min_price, self.max_price
        return filters.count(None) < len(filters)

    def is_light(self) -> bool:
        """Whether the event loop may answer it."""
        longest = max(self.k, len(self.candidates or ()), len(self.exclude or ()))
        return (
            longest <= _LIGHT
            and (not self.variety or self.k <= _LIGHT_WITH_VARIETY)
            and not self.filters_catalogue()
        )


class RecommendRequest(ListRequest):
    items: list[Id] = Field(
        max_length=2_000, fail_fast=True, description="What is in the cart. It may be empty."
    )
    shopper_id: ShopperId | None = Field(None, description="An unknown shopper is served as anonymous.")
    shopper_as_sent: SkipJsonSchema[Any] = Field(
        None, validation_alias=AliasChoices("shopper_id"), exclude=True
    )
    """What a token signs, before an address is put in lower case."""
    shopper_token: str | None = Field(
        None, max_length=100, description="Lets a public key name this shopper."
    )
    min_probability: float = Field(0, ge=0, le=1)
    bought_before: bool | None = Field(
        None, description="True: only what this shopper has bought. False: only what they have not."
    )
    explain: bool = Field(False, description="Add the cart items or past purchases that raised each most.")
    rank_by: RankBy = Field("probability", description="`margin` needs a read key.")

    def ranks_catalogue(self) -> bool:
        """Whether an item may lead the list however unlikely it is."""
        return self.rank_by not in ("probability", "lift")

    def is_light(self) -> bool:
        return (
            len(self.items) <= _LIGHT and not (self.explain or self.ranks_catalogue()) and super().is_light()
        )


class SimilarRequest(ListRequest):
    item: Id
