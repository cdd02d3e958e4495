"""Chooses each request's candidates and writes down their signals."""

import math
from typing import NamedTuple

import numpy as np

from app.arrays import Floats, Ints
from app.baskets.recommender import signals as s
from app.baskets.recommender.evidence import STAND_INS, Evidence
from app.baskets.recommender.habits import Visits, recall
from app.baskets.recommender.loops import int64, keep_highest, sort_key, vectorised
from app.baskets.recommender.tally import Bags, Tally, enter, spread

FAVOURITES = 24
"""A shopper's taste is told by this many of their items."""


class Requests(NamedTuple):
    """Request r owns three runs of `codes`, from bounds[3 * r]: its cart, what is banned, and its `only`."""

    codes: Ints  # int32
    bounds: Ints  # int64
    plans: Ints  # int64 [requests, 4]: candidates wanted, whether `only` applies, first and end of its visits


class Shortlists(NamedTuple):
    bounds: Ints  # int64; request r has the candidates from bounds[r] to bounds[r + 1]
    items: Ints  # int32
    signals: Floats  # float32 [candidates, SIGNALS], or only the anonymous ones
    cart_sizes: Floats  # float32 per request; an item that says nothing counts for nothing


@vectorised
def shortlist(
    evidence: Evidence, requests: Requests, history: Visits, tally: Tally, bags: Bags, out: Shortlists
) -> None:
    """Fill `out`, all but the auto-encoder's signals, and bag each cart and then, if known, each taste."""
    codes, bounds, plans = requests
    places, items, rows, keys, context = tally
    known = out.signals.shape[1] > s.TASTE_DAE
    for request in range(len(plans)):
        wanted, restricted = plans[request, 0], plans[request, 1]
        in_cart, bag = bounds[3 * request + 1] - bounds[3 * request], request * (1 + known)
        used = int64(0)
        for position in range(bounds[3 * request], bounds[3 * request + 2]):
            used = enter(places, items, rows, used, codes[position])
        barred = used

        if known:
            used = recall(
                history, plans[request, 2], plans[request, 3], evidence.traits, tally, in_cart, used
            )
        for place in range(in_cart):
            keys[place] = place
        remembered, used = used, spread(evidence, tally, used, in_cart, int64(s.SUMS), bags, bag)
        if known:
            bought = int64(0)
            for place in range(remembered):
                if rows[place, s.OWN_COUNT] > 0:
                    keys[bought] = sort_key(rows[place, s.OWN_60] + rows[place, s.OVERLAP], place)
                    bought += 1
            favourites = keep_highest(keys, bought, int64(FAVOURITES))
            used = spread(evidence, tally, used, favourites, int64(s.TASTES), bags, bag + 1)

        size, smallness, cohesion = bags.sizes[bag], 0.0, 0.0
        for position in range(bags.starts[bag], bags.starts[bag + 1]):
            smallness += bags.weights[position] / evidence.traits[bags.items[position], s.BASKET_SIZE]
        for place in range(in_cart):
            cohesion += rows[place, s.PEAKS + s.SHARE]
        context[s.SIZE] = out.cart_sizes[request] = size
        context[s.SMALLNESS], context[s.COHESION] = smallness / (size + 1e-6), cohesion / max(size, 1)

        only = codes[bounds[3 * request + 2] : bounds[3 * request + 3]]
        pool = only if restricted else evidence.bestsellers[: wanted + barred]
        chosen = _choose(evidence, tally, used, barred, pool, restricted, wanted)
        _write(evidence.traits, tally, chosen, out, request)


@vectorised
def _prior(rows: Floats, place: int, forecast: float, cart_size: float) -> float:
    """A rough chance of purchase that needs no fitting. It picks the candidates, and the head corrects it."""
    rules = (rows[place, s.CONFIDENCE] + rows[place, s.RECENT] + rows[place, s.LATEST]) / (
        3 * max(cart_size, 1)
    )
    peaks = rows[place, s.PEAKS + s.EASE] + 0.15 * rows[place, s.PEAKS + s.CONFIDENCE]
    paired = rules + peaks + 0.25 * max(rows[place, s.EASE], 0) + 0.04 * rows[place, s.PEAKS + s.LIKENESS]
    own = rows[place, s.OWN_60] + rows[place, s.OVERLAP]
    return float(0.25 * (forecast + paired + rows[place, s.TASTES + s.RECENT]) + 0.1 * own + 1e-7)


@vectorised
def _choose(
    evidence: Evidence, tally: Tally, used: int, barred: int, pool: Ints, only: int, wanted: int
) -> int:
    """Leave in the keys the best allowed items of the pool and, unless `only`, of all that was touched."""
    traits, eligible, stand_ins = evidence.traits, evidence.eligible, evidence.stand_ins
    places, items, rows, keys, context = tally
    if len(evidence.followers) and not only:
        for place in range(used):
            for position in range(
                evidence.follower_starts[items[place]], evidence.follower_starts[items[place] + 1]
            ):
                used = enter(places, items, rows, used, evidence.followers[position])
    for position in range(len(pool)):
        used = enter(places, items, rows, used, pool[position])
    allowed = int64(0)
    for position in range(len(pool) if only else used):
        place = int64(places[pool[position]]) if only else position
        item = items[place]
        if place < barred or not eligible[item]:
            continue
        if not evidence.has_sales[item]:
            for rank in range(STAND_INS):
                other = places[stand_ins[item, rank]]
                if other < used and items[other] == stand_ins[item, rank] and evidence.shares[item, rank] > 0:
                    for column in range(s.OWN):
                        rows[place, column] += (
                            evidence.credit[item] * evidence.shares[item, rank] * rows[other, column]
                        )
        prior = _prior(rows, place, traits[item, s.FORECAST], context[s.SIZE])
        keys[allowed] = sort_key(prior * evidence.on_sale[item], item)
        allowed += 1
    return keep_highest(keys, allowed, wanted)


@vectorised
def _write(traits: Floats, tally: Tally, chosen: int, out: Shortlists, request: int) -> None:
    places, _, rows, keys, context = tally
    signals, start = out.signals, out.bounds[request]
    for row in range(start, start + chosen):
        out.items[row] = item = keys[row - start]
        place = int64(places[item])
        signals[row, s.PRIOR] = _prior(rows, place, traits[item, s.FORECAST], context[s.SIZE])
        for column in range(s.TASTES):
            signals[row, s.AT_POOLED + column] = max(rows[place, column], np.float32(0))
        for column in range(s.TRAIT_COUNT):
            signals[row, s.AT_TRAITS + column] = traits[item, column]
        for column in range(s.CART_COUNT):
            signals[row, s.AT_CART + column] = context[column]
        if signals.shape[1] > s.TASTE_DAE:
            for column in range(s.TALLY_WIDTH - s.TASTES):
                signals[row, s.AT_TASTE + column] = max(rows[place, s.TASTES + column], np.float32(0))
            for column in range(s.SHOPPER_COUNT):
                signals[row, s.AT_SHOPPER + column] = context[s.CART_COUNT + column]
    out.bounds[request + 1] = start + chosen


@vectorised
def decode(evidence: Evidence, codes: Floats, vectors: Floats, bias: Floats, out: Shortlists) -> None:
    """Add the auto-encoder's signals, for the candidates alone. `codes` has a row per bag."""
    stand_ins, shares, credit = evidence.stand_ins, evidence.shares, evidence.credit
    bounds, items, signals, _ = out
    sides = len(codes) // (len(bounds) - 1)
    for bag in range(len(codes)):
        signal = s.TASTE_DAE if bag % sides else s.DAE
        for row in range(bounds[bag // sides], bounds[bag // sides + 1]):
            item, total = items[row], 0.0
            for rank in range(STAND_INS):
                if shares[item, rank] == 0:
                    break
                stand_in = stand_ins[item, rank]
                logit = bias[stand_in]
                for column in range(codes.shape[1]):
                    logit += codes[bag, column] * vectors[stand_in, column]
                total += shares[item, rank] * math.exp(min(logit, np.float32(5)))
            signals[row, signal] = credit[item] * total
