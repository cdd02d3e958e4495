"""What a recommender of either recipe is asked, and what it answers. Items are codes of an `ItemIndex`."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from app.core.arrays import Floats, Ints
from app.core.baskets import Histories


class Query(NamedTuple):
    """Each array is int32, sorted and distinct."""

    cart: Ints
    k: int
    banned: Ints  # never to be returned, like the cart and whatever the index calls ineligible
    only: Ints | None = None  # when given, nothing else may be returned
    shopper: int = -1  # a position in the batch's histories; -1 is anonymous
    explain: bool = False


class Reason(NamedTuple):
    item: int
    from_history: bool  # else from the cart


class Ranking(NamedTuple):
    """The k likeliest allowed items, or all of them if there are fewer; highest first, ties by code."""

    items: Ints
    probabilities: Floats
    used_cart: bool
    used_history: bool
    because: list[list[Reason]] | None = None  # per item, strongest first, when the query asked


class Recommender(Protocol):
    """Built from a bundle and an `ItemIndex`. It never changes, and any thread may call it."""

    def recommend(self, queries: Sequence[Query], histories: Histories | None, now: float) -> list[Ranking]:
        """`now` is the shop's clock in days since 1970. It matters only where there are histories."""
        ...
