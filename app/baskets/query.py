"""What a recommender of either recipe is asked, and what it answers. Items are codes of an `ItemIndex`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol, get_args

from app.core.arrays import Floats, Ints
from app.core.baskets import Histories

if TYPE_CHECKING:
    from app.baskets.reranking.reranker import Reranker

RankBy = Literal["probability", "lift", "revenue", "margin", "trend"]
RANK_BY: tuple[RankBy, ...] = get_args(RankBy)


class Ordering(NamedTuple):
    rank_by: RankBy = "probability"
    one_per_group: bool = False
    variety: float = 0.0
    min_probability: float = 0.0
    rules: int = 0  # a bit for each rule that applies


class Query(NamedTuple):
    """Each array is int32, sorted and distinct."""

    cart: Ints
    k: int
    banned: Ints  # never to be returned, like the cart and whatever the index calls ineligible
    only: Ints | None = None  # when given, nothing else may be returned
    shopper: int = -1  # a position in the batch's histories; -1 is anonymous
    explain: bool = False
    ordering: Ordering = Ordering()


class Reason(NamedTuple):
    item: int
    from_history: bool  # else from the cart


class Ranking(NamedTuple):
    """The k best allowed items, or all of them if there are fewer; highest first, ties by id."""

    items: Ints
    probabilities: Floats
    rules: Ints  # per item, the rule that moved it, or -1
    used_cart: bool = False
    used_history: bool = False
    because: list[list[Reason]] | None = None  # per item, strongest first, when the query asked


class Recommender(Protocol):
    """Built from a bundle and an `ItemIndex`. It never changes, and any thread may call it."""

    demand: Floats
    """Per item, about the share of purchases that hold it."""

    def recommend(
        self,
        queries: Sequence[Query],
        histories: Histories | None,
        now: float,
        reranker: "Reranker | None" = None,
    ) -> list[Ranking]:
        """`now` is the shop's clock in days since 1970. With no reranker, lists go by probability alone."""
        ...
