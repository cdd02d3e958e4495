"""What is missing from these carts: texts to codes, history from the database, and back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import Field

from app.baskets.item_index import ItemIndex
from app.baskets.query import Query, Ranking
from app.baskets.recommender.top_k import sort_keys
from app.core.arrays import Floats, Ints
from app.core.baskets import Histories
from app.core.times import FOREVER, as_days
from app.database.connection import Database
from app.database.histories import read_histories
from app.serving.baskets_model import BasketsModel
from app.serving.fields import Id, ShopperId, StrictModel, Text

_NOTHING: Ints = np.zeros(0, np.int32)
_BASIS = {
    (True, True): "basket+shopper",
    (True, False): "basket",
    (False, True): "shopper",
    (False, False): "popular",
}


class RecommendRequest(StrictModel):
    items: list[Id] = Field(
        max_length=2_000, fail_fast=True, description="What is in the cart. It may be empty."
    )
    shopper_id: ShopperId | None = Field(None, description="An unknown shopper is served as anonymous.")
    k: int = Field(10, ge=1, le=1_000)
    exclude: list[Id] | None = Field(None, max_length=10_000, fail_fast=True)
    candidates: list[Id] | None = Field(
        None, max_length=10_000, fail_fast=True, description="Score only these."
    )
    categories: list[Text] | None = Field(None, max_length=1_000, fail_fast=True)
    min_probability: float = Field(0, ge=0, le=1)
    bought_before: bool | None = Field(
        None, description="True: only what this shopper has bought. False: only what they have not."
    )
    explain: bool = Field(False, description="Add the cart items or past purchases that raised each most.")
    rank_by: Literal["probability", "trend"] = Field(
        "probability", description="`trend` gives the items whose sales are rising fastest."
    )


def recommend(
    model: BasketsModel, database: Database, carts: Sequence[RecommendRequest], until_us: int = FOREVER
) -> list[dict[str, Any]]:
    """Touches the database only if a cart names a shopper."""
    item_index = model.item_index
    shoppers = list({cart.shopper_id: None for cart in carts if cart.shopper_id is not None})
    histories, now, position, returned_by = None, 0.0, {}, {}
    if shoppers:
        untils = [until_us] * len(shoppers)
        histories, newest_us, clock, returned = read_histories(
            database, shoppers, untils, item_index.code, returns=True
        )
        histories = _without(histories, returned).on(clock)
        now = float(clock.at(as_days(np.array(newest_us if until_us == FOREVER else until_us))))
        lines = np.diff(histories.baskets.starts[histories.bounds]).tolist()
        position = {shopper: at if lines[at] else -1 for at, shopper in enumerate(shoppers)}
        returned_by = {shoppers[at]: items for at, items in returned.items()}
    asked = ((cart, cart.shopper_id or "") for cart in carts)
    queries = [
        _query(item_index, cart, position.get(who, -1), histories, returned_by.get(who))
        for cart, who in asked
    ]
    growth = None
    for at, cart in enumerate(carts):
        if cart.rank_by == "trend":
            growth = model.growth() if growth is None else growth
            queries[at] = _only_risers(item_index, queries[at], growth)
    rankings = model.recommender.recommend(queries, histories, now)
    return [_answer(model, cart, ranking, growth) for cart, ranking in zip(carts, rankings, strict=True)]


def _only_risers(item_index: ItemIndex, query: Query, growth: Floats) -> Query:
    allowed = item_index.eligible.copy()
    allowed[query.cart] = allowed[query.banned] = False
    items = np.flatnonzero(allowed) if query.only is None else query.only[allowed[query.only]]
    if len(items) > query.k:
        items = items[np.argpartition(-sort_keys(growth[items], items), query.k)[: query.k]]
    return query._replace(only=np.sort(items).astype(np.int32))


def _without(histories: Histories, returned: Mapping[int, Ints]) -> Histories:
    """An item that was returned in full says nothing of a shopper's taste, like one that the model lacks."""
    if not returned:
        return histories
    items = histories.baskets.items.copy()
    starts = histories.baskets.starts[histories.bounds]
    for shopper, given_back in returned.items():
        theirs = items[starts[shopper] : starts[shopper + 1]]
        theirs[np.isin(theirs, given_back)] = -1
    return replace(histories, baskets=replace(histories.baskets, items=items))


def _query(
    item_index: ItemIndex,
    cart: RecommendRequest,
    shopper: int,
    histories: Histories | None,
    returned: Ints | None,
) -> Query:
    banned = item_index.codes(cart.exclude) if cart.exclude else _NOTHING
    if returned is not None and cart.candidates is None:
        banned = np.union1d(banned, returned)
    limits = []
    if cart.candidates is not None:
        limits.append(item_index.codes(cart.candidates))
    if cart.categories is not None:
        limits.append(item_index.in_categories(cart.categories))
    if cart.bought_before is not None:
        bought = _NOTHING
        if histories and shopper >= 0:
            first, last = histories.baskets.starts[histories.bounds[shopper : shopper + 2]]
            bought = np.unique(histories.baskets.items[first:last])
            bought = bought[bought >= 0]
        if cart.bought_before:
            limits.append(bought)
        else:
            banned = np.union1d(banned, bought)
    only = None
    for limit in limits:
        only = limit if only is None else np.intersect1d(only, limit, assume_unique=True)
    return Query(item_index.codes(cart.items), cart.k, banned, only, shopper, cart.explain)


def _answer(
    model: BasketsModel, cart: RecommendRequest, ranking: Ranking, growth: Floats | None
) -> dict[str, Any]:
    item_index = model.item_index
    items, entries = item_index.items, item_index.entries
    found: list[dict[str, Any]] = [
        {"item": items[code], "probability": probability, "name": entries[code].name}
        for code, probability in zip(ranking.items.tolist(), ranking.probabilities.tolist(), strict=True)
        if probability >= cart.min_probability
    ]
    if ranking.because is not None:
        for entry, reasons in zip(found, ranking.because, strict=False):
            entry["because"] = [
                {"item": items[code], "name": entries[code].name, "source": "history" if past else "cart"}
                for code, past in reasons
            ]
    if item_index.trained_count < len(items):  # only then can the order of codes differ from that of ids
        found.sort(key=lambda entry: (-entry["probability"], entry["item"]))
    if cart.rank_by == "trend" and growth is not None:
        found.sort(key=lambda entry: -growth[item_index.code[entry["item"]]])
    return {
        "recommendations": found,
        "unknown_items": list({item: None for item in cart.items if item not in item_index.code}),
        "basis": _BASIS[ranking.used_cart, ranking.used_history],
        "model_version": model.version,
    }
