"""The replies, as OpenAPI shows them. Requests are defined beside the code that serves them."""

from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from app.api.problems import Problem
from app.core.lines import Status
from app.serving.plan import TrainingPlan
from app.serving.storefront.rules import Rule
from app.serving.transactions import Line

Result = TypeVar("Result")


class ResponseModel(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Reason(ResponseModel):
    item: str
    name: str | None
    source: Literal["cart", "history"]


class Entry(ResponseModel):
    item: str = Field(examples=["sugar"])
    name: str | None = Field(examples=["Sugar 1 kg"])
    rule: str | None = Field(None, description="The rule that moved it, if any.")
    price: float | None = Field(None, description="With `details`, like the next three.")
    category: str | None = None
    url: str | None = None
    image: str | None = None


class ListReply(ResponseModel):
    unknown_items: list[str] = Field(examples=[[]])
    unknown_categories: list[str] | None = Field(None, description="If the request named any categories.")
    unknown_tags: list[str] | None = Field(None, description="If the request named any tags.")
    model_version: str


class Recommendation(Entry):
    probability: float = Field(
        ge=0, le=1, examples=[0.31], description="That the item ends up in this purchase."
    )
    because: list[Reason] | None = Field(None, description="With `explain`; strongest first.")
    last_bought: str | None = Field(None, description="With `details` and a shopper.")
    due: str | None = Field(None, description="When they would buy it again, by their own usual wait.")


class Recommendations(ListReply):
    recommendations: list[Recommendation]
    basis: Literal["basket", "shopper", "basket+shopper", "popular"]
    unavailable_items: list[str] | None = Field(
        None, description="With `details`: the cart's sold-out items."
    )


class SimilarItem(Entry):
    similarity: float = Field(ge=0, le=1, examples=[0.83])


class SimilarItems(ListReply):
    similar: list[SimilarItem]


class StoredRule(Rule):
    name: str
    state: Literal["active", "scheduled", "expired"]
    unknown_items: list[str] = Field(description="What it names that the catalogue lacks, like the next two.")
    unknown_categories: list[str]
    unknown_tags: list[str]


class Rules(ResponseModel):
    rules: list[StoredRule]


class Effect(ResponseModel):
    feature: str
    value: float | str | bool | None
    effect: float = Field(description="The probability, less what it would be with a typical value.")


class Propensity(ResponseModel):
    probability: float = Field(ge=0, le=1, examples=[0.42])
    cluster: int = Field(description="One of this version's segments in `GET /models`.")
    horizon_days: int | None = Field(None, examples=[30])
    as_of: str | None = Field(None, examples=["2026-06-30T18:40:00Z"])
    model: str = Field(examples=["shoppers"])
    model_version: str
    because: list[Effect] | None = Field(None, description="With `explain`; largest first.")


class Failed(ResponseModel):
    error: Problem


class Results(ResponseModel, Generic[Result]):
    results: list[Result | Failed]


class SyntheticBaskets(ResponseModel):
    baskets: list[list[str]] = Field(examples=[[["flour", "eggs", "milk"]]])
    seed: int
    method: Literal["sequential", "chain"]
    model_version: str


class Posted(ResponseModel):
    new: int
    unchanged: int
    replaced: int
    outdated: int = Field(description="Older than what is stored, which stays.")
    erased: int = Field(description="Not stored, since their shopper was erased after them.")


class StoredTransaction(ResponseModel):
    transaction_id: str
    shopper_id: str | None
    time: str | None
    store: str | None
    cancelled: bool = Field(description="True for an unpaid one too: either is no purchase.")
    status: Status
    updated_at: str | None
    items: list[Line]


class CatalogueItem(ResponseModel):
    item: str
    name: str | None
    category: str | None
    price: float | None
    available: bool
    recommendable: bool
    listed: bool = Field(description="Whether a product list or a patch has named it, and not only orders.")
    group: str | None
    tags: list[str]
    cost: float | None
    url: str | None
    image: str | None


class Items(ResponseModel):
    items: list[CatalogueItem]
    total: int = Field(description="Of all matches, beyond `limit` too.")


class Merged(ResponseModel):
    merged: int


class Refresh(ResponseModel):
    training: str = Field(description="The version whose networks, metrics and age it has.")
    created: str
    seconds: float
    transactions: int
    items: int


class Version(ResponseModel):
    model: str
    kind: str = Field(examples=["baskets", "shoppers", "table"])
    version: str
    active: bool
    recipe: Literal["default", "paper"]
    created: str
    pannier: str = Field(description="The release that trained it.")
    device: str
    processes: int
    train_seconds: float
    seed: int
    config: dict[str, Any]
    data: dict[str, Any]
    verdict: str = Field(description="How well it did, in plain words.")
    summary: list[str]
    objection: str | None = Field(description="Why training did not make it active by itself.")
    warning: str | None = Field(description="Why its answers should not be relied on.")
    metrics: dict[str, Any] = Field(description="Held-out figures beside their baselines.")
    refresh: Refresh | None


class Versions(ResponseModel):
    versions: list[Version]
    rollback_target: str | None = Field(description="The version that a rollback would make active.")


class Model(ResponseModel):
    model: str
    kind: str = Field(examples=["baskets", "shoppers", "table"])
    active_version: str | None
    serving_version: str | None = Field(description="What this replica has loaded.")
    error: str | None = Field(description="Why the active version is not loaded.")
    active: Version | None


class Models(ResponseModel):
    models: list[Model]


class Shopper(ResponseModel):
    shopper_id: str
    total: int = Field(description="Of all their transactions, beyond `limit` too.")
    transactions: list[StoredTransaction]


class Erased(ResponseModel):
    erased_transactions: int


class Progress(ResponseModel):
    stage: str
    done: int
    total: int = Field(description="0 while unknown.")


class Outcome(ResponseModel):
    model: str
    state: Literal["active", "stored", "rejected", "skipped"]
    reason: str | None = Field(description="Why it is not active.")
    version: str | None
    summary: list[str]
    warning: str | None = Field(None, description="Why its answers should not be relied on.")


class Job(ResponseModel):
    id: str
    state: Literal["queued", "running", "succeeded", "rejected", "failed", "cancelled"]
    plan: TrainingPlan
    scheduled: bool = Field(description="If so, each model keeps the options of its active version.")
    attempts: int
    progress: Progress | None
    models: list[Outcome]
    error: str | None
    created: str
    started: str | None
    finished: str | None


class Jobs(ResponseModel):
    jobs: list[Job]


class Acknowledged(ResponseModel):
    result: str = Field(description="`applied`, `ignored`, `test`, `unreadable` or `queued`.")
    cause: str | None = Field(description="Why it was ignored or could not be read.")


class UnreadableDelivery(ResponseModel):
    time: str
    cause: str


class FeedStatus(ResponseModel):
    last_delivery: str | None
    deliveries: dict[str, int] = Field(description="How many had each result.")
    queued: int = Field(description="Those that wait on this machine for the database.")
    last_unreadable: UnreadableDelivery | None


class ShopStatus(ResponseModel):
    transactions: int
    purchases: int
    shoppers: int
    items: int
    clock: str | None = Field(description="The time of the newest transaction.")
    models: dict[str, str | None] = Field(description="The active version of each.")
    warnings: dict[str, str] = Field(description="Why an active version should not be relied on, by model.")
    refreshed: dict[str, str] = Field(description="When an active version that is a refresh was made.")
    not_updated: dict[str, str] = Field(description="Why a model is not kept current, by model.")
    feeds: dict[str, FeedStatus] = Field(description="Of each platform that has a secret or has delivered.")


class ListedShopper(ResponseModel):
    shopper_id: str
    transactions: int
    last_time: str | None


class Shoppers(ResponseModel):
    shoppers: list[ListedShopper]


class SizeCount(ResponseModel):
    size: int
    baskets: int


class ItemCount(ResponseModel):
    item: str
    name: str | None
    baskets: int


class BasketProfile(ResponseModel):
    baskets: int = Field(description="How many were counted.")
    sizes: list[SizeCount]
    items: list[ItemCount] = Field(description="The twenty commonest, apart from `containing`.")


class Health(ResponseModel):
    status: Literal["ok"]


class Readiness(ResponseModel):
    status: Literal["ready"]
    models: dict[str, str] = Field(description="The version that each model serves.")
