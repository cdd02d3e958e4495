"""What is missing from these carts: texts to codes, history from the database, and back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import median
from typing import Any

import numpy as np

from app.baskets.item_index import ItemIndex
from app.baskets.query import Query, Ranking
from app.core.arrays import Floats, Ints
from app.core.baskets import Histories
from app.core.times import DAY_US, FOREVER, as_days, iso_seconds
from app.database.connection import Database
from app.database.histories import read_histories
from app.serving.baskets_model import BasketsModel
from app.serving.storefront.lists import Storefront
from app.serving.storefront.requests import RecommendRequest

_BASIS = {
    (True, True): "basket+shopper",
    (True, False): "basket",
    (False, True): "shopper",
    (False, False): "popular",
}


def recommend(
    model: BasketsModel, database: Database, carts: Sequence[RecommendRequest], until_us: int = FOREVER
) -> list[dict[str, Any]]:
    """Touches the database only if a cart names a shopper."""
    item_index, storefront = model.item_index, model.storefront
    shoppers = list({cart.shopper_id: None for cart in carts if cart.shopper_id is not None})
    stored, histories, now, position, returned_by = None, None, 0.0, {}, {}
    if shoppers:
        untils = [until_us] * len(shoppers)
        stored, newest_us, clock, returned = read_histories(
            database, shoppers, untils, item_index.code, returns=True
        )
        stored = _without(stored, returned)
        histories = stored.on(clock)
        now = float(clock.at(as_days(np.array(newest_us if until_us == FOREVER else until_us))))
        lines = np.diff(histories.baskets.starts[histories.bounds]).tolist()
        position = {shopper: at if lines[at] else -1 for at, shopper in enumerate(shoppers)}
        returned_by = {shoppers[at]: items for at, items in returned.items()}
    queries = []
    for cart in carts:
        query = storefront.query(cart, cart.items, cart.rank_by, cart.min_probability)
        if cart.ranks_catalogue():
            model.check_ranks_by(cart.rank_by)
            query = _limited(query, np.arange(len(item_index.items), dtype=np.int32))
        if (who := cart.shopper_id or "") or cart.explain or cart.bought_before:
            query = query._replace(shopper=position.get(who, -1), explain=cart.explain)
            query = _for_shopper(query, cart, histories, returned_by.get(who))
        queries.append(query)
    rankings = model.recommender.recommend(queries, histories, now, storefront.reranker)
    answers = []
    for cart, query, ranking in zip(carts, queries, rankings, strict=True):
        answers.append(answer := _answer(item_index, storefront, cart, ranking))
        answer["model_version"] = model.version
        if cart.details and cart.shopper_id is not None:
            for entry, days in zip(
                answer["recommendations"], _days_bought(stored, query, ranking), strict=True
            ):
                entry |= _repurchase(days)
    return answers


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


def _limited(query: Query, items: Ints) -> Query:
    return query._replace(only=items if query.only is None else np.intersect1d(query.only, items, True))


def _for_shopper(
    query: Query, cart: RecommendRequest, histories: Histories | None, returned: Ints | None
) -> Query:
    if returned is not None and cart.candidates is None:
        query = query._replace(banned=np.union1d(query.banned, returned))
    if cart.bought_before is None:
        return query
    bought = np.unique(_lines(histories, query.shopper)[0])
    bought = bought[bought >= 0]
    return (
        _limited(query, bought)
        if cart.bought_before
        else query._replace(banned=np.union1d(query.banned, bought))
    )


def _lines(histories: Histories | None, shopper: int) -> tuple[Ints, Floats]:
    """The item and the day of each."""
    if histories is None or shopper < 0:
        return np.zeros(0, np.int32), np.zeros(0)
    first, end = histories.bounds[shopper : shopper + 2]
    starts, baskets = histories.baskets.starts[first : end + 1], histories.baskets
    return baskets.items[starts[0] : starts[-1]], np.repeat(baskets.day[first:end], np.diff(starts))


def _days_bought(histories: Histories | None, query: Query, ranking: Ranking) -> list[list[float]]:
    """For each entry, oldest first."""
    items, days = _lines(histories, query.shopper)
    found: dict[int, list[float]] = {item: [] for item in ranking.items.tolist()}
    kept = np.isin(items, ranking.items) & np.isfinite(days)
    for item, day in zip(items[kept].tolist(), days[kept].tolist(), strict=True):
        found[item].append(day)
    return list(found.values())


def _repurchase(days: list[float]) -> dict[str, str | None]:
    """An item is due after the shopper's own median wait, of those that last half a day or more."""
    waits = [later - earlier for earlier, later in pairwise(days) if later - earlier >= 0.5]
    times = {"last_bought": days[-1] if days else None, "due": days[-1] + median(waits) if waits else None}
    return {
        name: None if day is None else iso_seconds(int(round(day * DAY_US, -3)))
        for name, day in times.items()
    }


def _answer(
    item_index: ItemIndex, storefront: Storefront, cart: RecommendRequest, ranking: Ranking
) -> dict[str, Any]:
    items, entries, code_of = item_index.items, item_index.entries, item_index.code
    found = storefront.entries(cart, ranking, "probability")
    if ranking.because is not None:
        for entry, reasons in zip(found, ranking.because, strict=True):
            entry["because"] = [
                {"item": items[code], "name": entries[code].name, "source": "history" if past else "cart"}
                for code, past in reasons
            ]
    answer = {
        "recommendations": found,
        **storefront.unknown(cart, cart.items),
        "basis": _BASIS[ranking.used_cart, ranking.used_history],
    }
    if cart.details:
        sold_out = {
            item: None for item in cart.items if item in code_of and not entries[code_of[item]].available
        }
        answer["unavailable_items"] = list(sold_out)
    return answer
