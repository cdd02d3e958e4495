"""Narrows a request's items to those worth scoring, without losing any that its rules or groups call for."""

import math

from app.baskets.recommender.top_k import code_of, int64, keep_highest, score_of, sort_key
from app.baskets.reranking.lists import SETTING, Lists, applies, is_target, merit, weight
from app.core.arrays import Ints
from app.core.jit import jit_no_alloc

PIN_CANDIDATES = 16
"""Of a pin's targets, so many are scored."""


@jit_no_alloc
def shortlist(lists: Lists, request: int, keys: Ints, size: int, wanted: int) -> int:
    """From `sort_key`s of rough probabilities to the codes of the candidates, at the front. Says how many.

    Hidden items are dropped. Half the room is kept for distinct groups, and each pin adds its own.
    """
    items, rules, settings, active, scratch = lists
    rough, places, best, chosen = scratch[0], scratch[1], scratch[2], scratch[3]
    groups = items.groups[int64(settings[request, SETTING.one_per_group])]
    rank_by, kept = int64(settings[request, SETTING.rank_by]), int64(0)
    for place in range(size):
        item, probability = code_of(keys[place]), score_of(keys[place])
        factor = weight(rules, active, request, item)
        if factor > 0:
            rough[kept], chosen[kept] = keys[place], sort_key(probability * factor, item)
            keys[kept] = sort_key(merit(items, rank_by, item, probability) * factor, item)
            places[item], best[groups[item]] = kept, 0
            kept += 1

    for place in range(kept):
        group = groups[code_of(chosen[place])]
        best[group] = max(best[group], chosen[place])
    # Under a least probability, what ranks highest may all fall short while likelier items would pass.
    order = rough if settings[request, SETTING.min_probability] > 0 else keys
    count = int64(0)
    for place in range(kept):
        is_best = best[groups[code_of(chosen[place])]] == chosen[place]
        chosen[count] = order[place]
        count += is_best
    _reserve(keys, places, chosen, count, (wanted + 1) // 2)

    k, pins = settings[request, SETTING.k], 0
    for rule in range(len(rules.positions)):
        if 0 < rules.positions[rule] <= k and pins < k and applies(active, request, rule):
            count = int64(0)
            for place in range(kept):
                chosen[count] = rough[place]
                count += is_target(rules, rule, code_of(rough[place]))
            wanted += _reserve(keys, places, chosen, count, int64(PIN_CANDIDATES))
            pins += count > 0
    return keep_highest(keys, kept, wanted)


@jit_no_alloc
def _reserve(keys: Ints, places: Ints, among: Ints, size: int, count: int) -> int:
    """Raise the items of the `count` highest of `among` above all others."""
    count = keep_highest(among, size, count)
    for rank in range(count):
        keys[places[among[rank]]] = sort_key(math.inf, among[rank])
    return count
