"""Chooses each request's candidates and writes down their signals, for training and serving alike."""

import math
from typing import NamedTuple

import numpy as np

from app.arrays import Floats, Ints
from app.baskets.recommender import signals as s
from app.baskets.recommender.evidence import STAND_INS, Evidence
from app.baskets.recommender.loops import keep_highest, sort_key, vectorised
from app.baskets.recommender.tally import Tally, enter, recall, spread

FAVOURITES = 24
"""A shopper's taste is told by this many of their items."""


class Requests(NamedTuple):
    """Request r owns three runs of `codes`, from bounds[3r]: its cart, what is banned, and its `only`."""

    codes: Ints  # int32
    bounds: Ints  # int64
    plans: (
        Ints  # int64 [requests, 4]: candidates wanted, whether `only` applies, first and end of the history
    )
    days: Floats  # these three are the histories' ledger
    starts: Ints
    bought: Ints
    now: float


class Shortlists(NamedTuple):
    bounds: Ints  # int64; request r has the candidates from bounds[r] to bounds[r + 1]
    items: Ints  # int32
    signals: Floats  # float32 [candidates, SIGNALS], or only the anonymous ones
    bag_starts: (
        Ints  # int64; the auto-encoder's input: each cart, followed by its taste if there are histories
    )
    bag_items: Ints  # int64
    bag_weights: Floats  # float32
    bag_sizes: Floats  # float32


@vectorised
def prior(rows: Floats, place: int, appeal: float, cart_size: float) -> float:
    """A rough chance of purchase that needs no fitting. It picks the candidates, and the head corrects it."""
    rules = rows[place, s.CONFIDENCE] + rows[place, s.RECENT] + rows[place, s.LATEST]
    paired = (
        rules / (3 * cart_size + 1e-6)
        + 0.5 * max(rows[place, s.EASE], 0)
        + 0.01 * rows[place, s.PEAKS + s.LIKENESS]
    )
    own = rows[place, s.OWN + s.OWN_60] + rows[place, s.OWN + s.OVERLAP]
    return float(0.25 * (appeal + paired + rows[place, s.TASTES + s.RECENT]) + 0.1 * own + 1e-7)


@vectorised
def shortlist(evidence: Evidence, requests: Requests, tally: Tally, out: Shortlists, context: Floats) -> None:
    """Fill `out`, all but the auto-encoder's signals. `context` is room for CART and SHOPPER."""
    (
        starts,
        neighbours,
        links,
        traits,
        eligible,
        bestsellers,
        stand_ins,
        shares,
        newness,
        follower_starts,
        followers,
    ) = evidence
    codes, bounds, plans, days, entry_starts, bought, now = requests
    places, items, rows, keys = tally
    out_bounds, out_items, signals, bag_starts, bag_items, bag_weights, bag_sizes = out
    known = signals.shape[1] > s.TASTE_DAE
    filled = bags = bagged = 0
    for request in range(len(plans)):
        wanted, restricted = plans[request, 0], plans[request, 1]
        cart_size = bounds[3 * request + 1] - bounds[3 * request]
        used = np.int64(0)
        for position in range(bounds[3 * request], bounds[3 * request + 2]):
            used = enter(places, items, rows, used, codes[position])
        barred = used
        if known:
            first, end = plans[request, 2], plans[request, 3]
            used = recall(
                days,
                entry_starts,
                bought,
                first,
                end,
                now,
                traits,
                tally,
                cart_size,
                used,
                context[s.CART_COUNT :],
            )

        for column in range(s.CART_COUNT):
            context[column] = 0
        for side in range(1 + known):
            sources, total = cart_size, 1.0
            if side == 0:
                for place in range(sources):
                    keys[place] = place
            else:
                sources, total = 0, 0.0
                for place in range(used):
                    if rows[place, s.OWN + s.OWN_COUNT] > 0:
                        keys[sources] = sort_key(
                            rows[place, s.OWN + s.OWN_60] + rows[place, s.OWN + s.OVERLAP], place
                        )
                        sources += 1
                sources = keep_highest(keys, sources, np.int64(FAVOURITES))
                for source in range(sources):
                    total += rows[keys[source], s.OWN + s.OWN_60]
            size = 0.0
            for source in range(sources):
                item = items[keys[source]]
                strength = rows[keys[source], s.OWN + s.OWN_60] / (total + 1e-9) if side else 1.0
                for rank in range(STAND_INS):
                    stand_in, weight = stand_ins[item, rank], shares[item, rank] * strength
                    if weight == 0:
                        break
                    used = spread(
                        starts, neighbours, links, tally, used, stand_in, np.float32(weight), side * s.TASTES
                    )
                    bag_items[bagged], bag_weights[bagged] = stand_in, weight * (sources if side else 1)
                    size += bag_weights[bagged]
                    bagged += 1
                    if side == 0:
                        context[0] += weight
                        context[1] += weight * traits[stand_in, s.RATE]
                        context[2] += weight * traits[stand_in, s.RATE_7] / traits[stand_in, s.RATE]
                        context[3] += weight / traits[stand_in, s.BASKET_SIZE]
                        context[4] += weight * traits[stand_in, s.PRICE]
            bag_sizes[bags], bag_starts[bags + 1] = size, bagged
            bags += 1
        for column in range(1, s.CART_COUNT):
            context[column] /= context[0] + 1e-6
        for place in range(cart_size):
            context[5] += rows[place, s.PEAKS + s.SHARE] / cart_size

        if restricted:
            pool = codes[bounds[3 * request + 2] : bounds[3 * request + 3]]
        else:
            pool = bestsellers[: wanted + barred]
            for place in range(used if len(followers) else 0):
                for position in range(follower_starts[items[place]], follower_starts[items[place] + 1]):
                    used = enter(places, items, rows, used, followers[position])
        for position in range(len(pool)):
            used = enter(places, items, rows, used, pool[position])

        allowed = np.int64(0)
        for position in range(len(pool) if restricted else used):
            place = np.int64(places[pool[position]]) if restricted else position
            item = items[place]
            if place < barred or not eligible[item]:
                continue
            if stand_ins[item, 0] != item:
                for rank in range(STAND_INS):
                    other = places[stand_ins[item, rank]]
                    if other < used and items[other] == stand_ins[item, rank]:
                        for column in range(s.OWN):
                            rows[place, column] += newness * shares[item, rank] * rows[other, column]
            keys[allowed] = sort_key(prior(rows, place, traits[item, s.APPEAL], context[0]), item)
            allowed += 1

        for position in range(keep_highest(keys, allowed, wanted)):
            item = keys[position]
            place = np.int64(places[item])
            out_items[filled] = item
            signals[filled, s.PRIOR] = prior(rows, place, traits[item, s.APPEAL], context[0])
            signals[filled, s.AGAINST] = max(-rows[place, s.EASE], 0)
            for column in range(s.TASTES):
                signals[filled, s.AT_LINKS + column] = max(rows[place, column], 0)
            for column in range(s.TRAIT_COUNT):
                signals[filled, s.AT_TRAITS + column] = traits[item, column]
            for column in range(s.CART_COUNT):
                signals[filled, s.AT_CART + column] = context[column]
            if known:
                for column in range(s.TALLY_WIDTH - s.TASTES):
                    signals[filled, s.TASTE_DAE + 1 + column] = max(rows[place, s.TASTES + column], 0)
                for column in range(s.SHOPPER_COUNT):
                    signals[filled, s.AT_SHOPPER + column] = context[s.CART_COUNT + column]
            filled += 1
        out_bounds[request + 1] = filled


@vectorised
def decode(evidence: Evidence, codes: Floats, decoder: Floats, bias: Floats, out: Shortlists) -> None:
    """Add the auto-encoder's signals, for the candidates alone."""
    stand_ins, shares, bounds, items, signals = (
        evidence.stand_ins,
        evidence.shares,
        out.bounds,
        out.items,
        out.signals,
    )
    sides = len(codes) // (len(bounds) - 1)
    for bag in range(len(codes)):
        for row in range(bounds[bag // sides], bounds[bag // sides + 1]):
            item, total = items[row], 0.0
            for rank in range(STAND_INS):
                if shares[item, rank] == 0:
                    break
                stand_in = stand_ins[item, rank]
                logit = bias[stand_in]
                for column in range(codes.shape[1]):
                    logit += codes[bag, column] * decoder[stand_in, column]
                total += shares[item, rank] * math.exp(min(logit, np.float32(5)))
            credit = 1.0 if stand_ins[item, 0] == item else evidence.newness
            signals[row, s.TASTE_DAE if bag % sides else s.DAE] = credit * total
