"""Chooses each request's candidates and writes down their features."""

import math
from typing import NamedTuple

import numpy as np

from app.baskets.recommender import features as f
from app.baskets.recommender.accumulator import Accumulator, Bags, add_item, add_neighbours
from app.baskets.recommender.history_features import HistoryArrays, add_history
from app.baskets.recommender.neighbours import PROXIES, NeighbourGraph
from app.baskets.recommender.top_k import int64, keep_highest, sort_key
from app.baskets.reranking.lists import SETTING, Lists, applies, weight
from app.baskets.reranking.shortlist import shortlist
from app.core.arrays import Bools, Floats, Ints
from app.core.jit import jit_no_alloc

FAVOURITES = 24
"""A shopper's taste is told by this many of their items."""


class Requests(NamedTuple):
    """Request r owns three runs of `codes`, from bounds[3 * r]: its cart, what is banned, and its `only`."""

    codes: Ints  # int32
    bounds: Ints  # int64
    plans: Ints  # int64 [requests, 4]: candidates wanted, whether `only` applies, first and end of its visits


class Candidates(NamedTuple):
    bounds: Ints  # int64; request r has the candidates from bounds[r] to bounds[r + 1]
    items: Ints  # int32
    features: Floats  # float32 [candidates, FEATURES], or only the anonymous ones
    cart_sizes: Floats  # float32 per request; an item that says nothing counts for nothing


@jit_no_alloc
def select_candidates(
    graph: NeighbourGraph,
    requests: Requests,
    lists: Lists,
    history: HistoryArrays,
    accumulator: Accumulator,
    bags: Bags,
    out: Candidates,
) -> None:
    """Fill `out`, all but the auto-encoder's features, and bag each cart and then, if known, each taste."""
    codes, bounds, plans = requests
    slots, items, rows, keys, context = accumulator
    known = out.features.shape[1] > f.TASTE_DAE
    for request in range(len(plans)):
        wanted = plans[request, 0]
        restricted = plans[request, 1]
        in_cart = bounds[3 * request + 1] - bounds[3 * request]
        bag = request * (1 + known)
        used = int64(0)
        for position in range(bounds[3 * request], bounds[3 * request + 2]):
            used = add_item(slots, items, rows, used, codes[position])
        banned = used

        if known:
            used = add_history(
                history, plans[request, 2], plans[request, 3], graph.item_features, accumulator, in_cart, used
            )
        for slot in range(in_cart):
            keys[slot] = slot
        remembered = used
        used = add_neighbours(graph, accumulator, used, in_cart, int64(f.SUMS), bags, bag)
        if known:
            bought = int64(0)
            for slot in range(remembered):
                if rows[slot, f.OWN_COUNT] > 0:
                    keys[bought] = sort_key(rows[slot, f.OWN_60] + rows[slot, f.OVERLAP], slot)
                    bought += 1
            favourites = keep_highest(keys, bought, int64(FAVOURITES))
            used = add_neighbours(graph, accumulator, used, favourites, int64(f.TASTES), bags, bag + 1)

        size, smallness, cohesion = bags.sizes[bag], 0.0, 0.0
        for position in range(bags.starts[bag], bags.starts[bag + 1]):
            smallness += bags.weights[position] / graph.item_features[bags.items[position], f.BASKET_SIZE]
        for slot in range(in_cart):
            cohesion += rows[slot, f.PEAKS + f.SHARE]
        context[f.SIZE] = out.cart_sizes[request] = size
        context[f.SMALLNESS], context[f.COHESION] = smallness / (size + 1e-6), cohesion / max(size, 1)

        only = codes[bounds[3 * request + 2] : bounds[3 * request + 3]]
        if restricted:
            for item in only:
                used = add_item(slots, items, rows, used, item)
        else:
            used = _add_untouched(graph, lists, request, accumulator, used, wanted, banned)
        allowed = _rough_keys(graph, accumulator, used, banned, only, restricted)
        chosen = shortlist(lists, request, keys, allowed, wanted)
        _write(graph.item_features, accumulator, chosen, out, request)


@jit_no_alloc
def _prior(rows: Floats, slot: int, forecast: float, cart_size: float) -> float:
    """A rough, unfitted chance of purchase. It picks the candidates, and the ranker corrects it."""
    rules = (rows[slot, f.CONFIDENCE] + rows[slot, f.RECENT] + rows[slot, f.LATEST]) / (3 * max(cart_size, 1))
    peaks = rows[slot, f.PEAKS + f.EASE] + 0.15 * rows[slot, f.PEAKS + f.CONFIDENCE]
    paired = rules + peaks + 0.25 * max(rows[slot, f.EASE], 0) + 0.04 * rows[slot, f.PEAKS + f.SIMILARITY]
    own = rows[slot, f.OWN_60] + rows[slot, f.OVERLAP]
    return float(0.25 * (forecast + paired + rows[slot, f.TASTES + f.RECENT]) + 0.1 * own + 1e-7)


@jit_no_alloc
def _add_untouched(
    graph: NeighbourGraph,
    lists: Lists,
    request: int,
    accumulator: Accumulator,
    used: int,
    wanted: int,
    banned: int,
) -> int:
    """Add the cold items that touched ones lead to, the best sellers, and those of each boost and pin."""
    slots, items, rows, _, _ = accumulator
    if len(graph.cold_items):
        for slot in range(used):
            for position in range(graph.cold_starts[items[slot]], graph.cold_starts[items[slot] + 1]):
                used = add_item(slots, items, rows, used, graph.cold_items[position])
    rules, eligible = lists.rules, graph.eligible
    used = _add_first(graph.bestsellers, wanted + banned, eligible, lists, request, accumulator, used)
    for rule in range(len(rules.factors)):
        if (rules.factors[rule] > 1 or rules.positions[rule]) and applies(lists.active, request, rule):
            targets = rules.targets[rules.target_starts[rule] : rules.target_starts[rule + 1]]
            used = _add_first(targets, wanted // 2 + banned, eligible, lists, request, accumulator, used)
    return used


@jit_no_alloc
def _add_first(
    pool: Ints, count: int, eligible: Bools, lists: Lists, request: int, accumulator: Accumulator, used: int
) -> int:
    """Add from the pool's top, until `count` groups have come that are neither hidden nor buried."""
    slots, items, rows, _, _ = accumulator
    groups = lists.items.groups[int64(lists.settings[request, SETTING.one_per_group])]
    place_of, seen, found = lists.scratch[0], lists.scratch[1], 0
    for item in pool:
        if found == count:
            break
        factor = weight(lists.rules, lists.active, request, item) if eligible[item] else 0.0
        if factor > 0:
            used = add_item(slots, items, rows, used, item)
        group = groups[item]
        if factor >= 1 and (place_of[group] >= found or seen[place_of[group]] != group):
            place_of[group], seen[found] = found, group
            found += 1
    return used


@jit_no_alloc
def _rough_keys(
    graph: NeighbourGraph, accumulator: Accumulator, used: int, banned: int, pool: Ints, only: int
) -> int:
    """Leave in the keys the prior of each allowed item: of the pool if `only`, else of all that have rows."""
    item_features, eligible, proxies = graph.item_features, graph.eligible, graph.proxies
    slots, items, rows, keys, context = accumulator
    allowed = int64(0)
    for position in range(len(pool) if only else used):
        slot = int64(slots[pool[position]]) if only else position
        item = items[slot]
        if slot < banned or not eligible[item]:
            continue
        if not graph.has_sales[item]:
            for rank in range(PROXIES):
                other = slots[proxies[item, rank]]
                if other < used and items[other] == proxies[item, rank] and graph.shares[item, rank] > 0:
                    for column in range(f.OWN):
                        rows[slot, column] += (
                            graph.demand_share[item] * graph.shares[item, rank] * rows[other, column]
                        )
        prior = _prior(rows, slot, item_features[item, f.FORECAST], context[f.SIZE])
        keys[allowed] = sort_key(prior * graph.on_sale[item], item)
        allowed += 1
    return allowed


@jit_no_alloc
def _write(
    item_features: Floats, accumulator: Accumulator, chosen: int, out: Candidates, request: int
) -> None:
    slots, _, rows, keys, context = accumulator
    features, start = out.features, out.bounds[request]
    for row in range(start, start + chosen):
        out.items[row] = item = keys[row - start]
        slot = int64(slots[item])
        features[row, f.PRIOR] = _prior(rows, slot, item_features[item, f.FORECAST], context[f.SIZE])
        for column in range(f.TASTES):
            features[row, f.AT_POOLED + column] = max(rows[slot, column], np.float32(0))
        for column in range(f.ITEM_COUNT):
            features[row, f.AT_ITEM + column] = item_features[item, column]
        for column in range(f.CART_COUNT):
            features[row, f.AT_CART + column] = context[column]
        if features.shape[1] > f.TASTE_DAE:
            for column in range(f.ROW_WIDTH - f.TASTES):
                features[row, f.AT_TASTE + column] = max(rows[slot, f.TASTES + column], np.float32(0))
            for column in range(f.SHOPPER_COUNT):
                features[row, f.AT_SHOPPER + column] = context[f.CART_COUNT + column]
    out.bounds[request + 1] = start + chosen


@jit_no_alloc
def decode(graph: NeighbourGraph, codes: Floats, vectors: Floats, bias: Floats, out: Candidates) -> None:
    """Add the auto-encoder's features, for the candidates alone. `codes` has a row per bag."""
    proxies, shares, demand_share = graph.proxies, graph.shares, graph.demand_share
    bounds, items, features, _ = out
    sides = len(codes) // (len(bounds) - 1)
    for bag in range(len(codes)):
        feature = f.TASTE_DAE if bag % sides else f.DAE
        for row in range(bounds[bag // sides], bounds[bag // sides + 1]):
            item, total = items[row], 0.0
            for rank in range(PROXIES):
                if shares[item, rank] == 0:
                    break
                proxy = proxies[item, rank]
                logit = bias[proxy]
                for column in range(codes.shape[1]):
                    logit += codes[bag, column] * vectors[proxy, column]
                total += shares[item, rank] * math.exp(min(logit, np.float32(5)))
            features[row, feature] = demand_share[item] * total
