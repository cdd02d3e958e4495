"""What is missing from these carts: texts to codes, history from the store, and back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field

from app.arrays import Ints
from app.baskets.query import Query, Ranking
from app.baskets.shelf import Shelf
from app.fields import Document, Id, ShopperId, Text
from app.ledger import Histories
from app.serving.baskets import BasketsModel
from app.store.database import Database
from app.store.histories import read_histories
from app.times import FOREVER, as_days

_NOTHING: Ints = np.zeros(0, np.int32)
_BASIS = {
    (True, True): "basket+shopper",
    (True, False): "basket",
    (False, True): "shopper",
    (False, False): "popular",
}


class Cart(Document):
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


def recommend(
    model: BasketsModel, database: Database, carts: Sequence[Cart], until_us: int = FOREVER
) -> list[dict[str, Any]]:
    """Touches the database only if a cart names a shopper."""
    shelf = model.shelf
    shoppers = list({cart.shopper_id: None for cart in carts if cart.shopper_id is not None})
    histories, now, position, returned_by = None, 0.0, {}, {}
    if shoppers:
        untils = [until_us] * len(shoppers)
        histories, newest_us, clock, returned = read_histories(
            database, shoppers, untils, shelf.code, returns=True
        )
        histories = _without(histories, returned).on(clock)
        now = float(clock.at(as_days(np.array(newest_us if until_us == FOREVER else until_us))))
        lines = np.diff(histories.ledger.starts[histories.bounds]).tolist()
        position = {shopper: at if lines[at] else -1 for at, shopper in enumerate(shoppers)}
        returned_by = {shoppers[at]: items for at, items in returned.items()}
    asked = ((cart, cart.shopper_id or "") for cart in carts)
    queries = [
        _query(shelf, cart, position.get(who, -1), histories, returned_by.get(who)) for cart, who in asked
    ]
    rankings = model.recommender.recommend(queries, histories, now)
    return [_answer(model, cart, ranking) for cart, ranking in zip(carts, rankings, strict=True)]


def _without(histories: Histories, returned: Mapping[int, Ints]) -> Histories:
    """An item that was returned in full says nothing of a shopper's taste, like one that the model lacks."""
    if not returned:
        return histories
    items, starts = histories.ledger.items.copy(), histories.ledger.starts[histories.bounds]
    for shopper, given_back in returned.items():
        theirs = items[starts[shopper] : starts[shopper + 1]]
        theirs[np.isin(theirs, given_back)] = -1
    return replace(histories, ledger=replace(histories.ledger, items=items))


def _query(
    shelf: Shelf, cart: Cart, shopper: int, histories: Histories | None, returned: Ints | None
) -> Query:
    banned = shelf.codes(cart.exclude) if cart.exclude else _NOTHING
    if returned is not None and cart.candidates is None:
        banned = np.union1d(banned, returned)
    limits = []
    if cart.candidates is not None:
        limits.append(shelf.codes(cart.candidates))
    if cart.categories is not None:
        limits.append(shelf.in_categories(cart.categories))
    if cart.bought_before is not None:
        bought = _NOTHING
        if histories and shopper >= 0:
            first, last = histories.ledger.starts[histories.bounds[shopper : shopper + 2]]
            bought = np.unique(histories.ledger.items[first:last])
            bought = bought[bought >= 0]
        if cart.bought_before:
            limits.append(bought)
        else:
            banned = np.union1d(banned, bought)
    only = None
    for limit in limits:
        only = limit if only is None else np.intersect1d(only, limit, assume_unique=True)
    return Query(shelf.codes(cart.items), cart.k, banned, only, shopper, cart.explain)


def _answer(model: BasketsModel, cart: Cart, ranking: Ranking) -> dict[str, Any]:
    shelf = model.shelf
    items, entries = shelf.items, shelf.entries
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
    if shelf.trained_count < len(items):  # only then can the order of codes differ from that of ids
        found.sort(key=lambda entry: (-entry["probability"], entry["item"]))
    return {
        "recommendations": found,
        "unknown_items": list({item: None for item in cart.items if item not in shelf.code}),
        "basis": _BASIS[ranking.used_cart, ranking.used_history],
        "model_version": model.version,
    }
