"""Turns each request's scored candidates into its list: pins first, then the best of each group in order."""

from typing import NamedTuple

from app.baskets.recommender.top_k import code_of, int64, score_of, sort_key
from app.baskets.reranking.lists import SETTING, Lists, applies, is_target, merit, strongest_rule, weight
from app.baskets.similar.measure import ItemVectors, sameness
from app.core.arrays import Floats, Ints
from app.core.jit import jit_no_alloc

_TAKEN = 2**63 - 1
_COMPARED = 30
"""For variety, an entry is compared with so many at the top of its list."""
_REPULSION = 2.0


class Scored(NamedTuple):
    bounds: Ints  # int64; request r has the candidates from bounds[r] to bounds[r + 1]
    items: Ints  # int32, none of them hidden
    probabilities: Floats  # float32


class Entries(NamedTuple):
    bounds: Ints  # int64
    rows: Ints  # int64, among the candidates
    rules: Ints  # int32; the rule that moved each, or -1


@jit_no_alloc
def arrange(lists: Lists, vectors: ItemVectors, scored: Scored, out: Entries) -> None:
    for request in range(len(lists.settings)):
        start, k = out.bounds[request], int64(lists.settings[request, SETTING.k])
        rows, moved_by = out.rows[start : start + k], out.rules[start : start + k]
        _place_pins(lists, scored, request, rows, moved_by)
        size = _best_of_groups(lists, scored, request)
        out.bounds[request + 1] = start + _fill(lists, vectors, scored, request, size, rows, moved_by)


@jit_no_alloc
def _place_pins(lists: Lists, scored: Scored, request: int, rows: Ints, moved_by: Ints) -> None:
    """Leaves -1 in the other places, and marks the pins' groups as taken."""
    items, rules, settings, active, scratch = lists
    groups, best = items.groups[int64(settings[request, SETTING.one_per_group])], scratch[2]
    first, end = scored.bounds[request], scored.bounds[request + 1]
    for row in range(first, end):
        best[groups[scored.items[row]]] = 0
    for place in range(len(rows)):
        rows[place] = -1
    free = 0
    for rule in range(len(rules.positions)):
        place = max(rules.positions[rule] - 1, free)
        if rules.positions[rule] and place < len(rows) and applies(active, request, rule):
            highest = -1
            for row in range(first, end):
                item, probability = scored.items[row], scored.probabilities[row]
                if is_target(rules, rule, item) and best[groups[item]] != _TAKEN:
                    key = sort_key(probability, items.id_ranks[item])
                    if key > highest and probability >= settings[request, SETTING.min_probability]:
                        highest, rows[place], moved_by[place] = key, row, rule
            if highest >= 0:
                best[groups[scored.items[rows[place]]]] = _TAKEN
                free = place + 1


@jit_no_alloc
def _best_of_groups(lists: Lists, scored: Scored, request: int) -> int:
    """Leave a key of merit and id rank for the likeliest item of each group, and say how many."""
    items, rules, settings, active, scratch = lists
    keys, row_of, best, compared = scratch[0], scratch[1], scratch[2], scratch[3]
    groups = items.groups[int64(settings[request, SETTING.one_per_group])]
    count = size = int64(0)
    for row in range(scored.bounds[request], scored.bounds[request + 1]):
        item, probability = scored.items[row], scored.probabilities[row]
        if probability >= settings[request, SETTING.min_probability]:
            rank = items.id_ranks[item]
            keys[count] = sort_key(probability * weight(rules, active, request, item), rank)
            best[groups[item]] = max(best[groups[item]], keys[count])
            row_of[rank], compared[rank] = row, 0
            count += 1
    for place in range(count):
        rank = code_of(keys[place])
        item, probability = scored.items[row_of[rank]], scored.probabilities[row_of[rank]]
        if best[groups[item]] == keys[place]:
            score = merit(items, int64(settings[request, SETTING.rank_by]), item, probability)
            keys[size] = sort_key(score * weight(rules, active, request, item), rank)
            size += 1
    return size


@jit_no_alloc
def _fill(
    lists: Lists, vectors: ItemVectors, scored: Scored, request: int, size: int, rows: Ints, moved_by: Ints
) -> int:
    """Fill the places around the pins from a heap, and say how long the list is.

    Variety only ever lowers a key, so just the heap's top needs to be brought up to date.
    """
    heap, row_of, compared = lists.scratch[0], lists.scratch[1], lists.scratch[3]
    variety, filled = lists.settings[request, SETTING.variety], 0
    for place in range(size // 2 - 1, -1, -1):
        _sift_down(heap, size, place)
    for place in range(len(rows)):
        row, rule = rows[place], moved_by[place]
        while row < 0 and size > 0:
            rank = code_of(heap[0])
            item, above = scored.items[row_of[rank]], min(filled, _COMPARED)
            if variety > 0 and compared[rank] < above:
                overlap = 0.0
                for other in range(compared[rank], above):
                    overlap += sameness(vectors, item, scored.items[rows[other]])
                left = max(1 - variety, 0.01) ** (_REPULSION * overlap)
                heap[0], compared[rank] = sort_key(score_of(heap[0]) * left, rank), above
            else:
                row, rule = row_of[rank], strongest_rule(lists.rules, lists.active, request, item)
                size -= 1
                heap[0] = heap[size]
            _sift_down(heap, size, int64(0))
        if row >= 0:
            rows[filled], moved_by[filled] = row, rule
            filled += 1
    return filled


@jit_no_alloc
def _sift_down(heap: Ints, size: int, place: int) -> None:
    key = heap[place]
    while 2 * place + 1 < size:
        child = 2 * place + 1
        child += child + 1 < size and heap[child + 1] > heap[child]
        if heap[child] < key:
            break
        heap[place], place = heap[child], child
    heap[place] = key
