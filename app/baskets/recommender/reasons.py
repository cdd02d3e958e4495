"""Why an item was recommended: the cart items and past purchases that raise it most."""

import numpy as np

from app.baskets.query import Query, Reason
from app.baskets.recommender import features as f
from app.baskets.recommender.candidates import FAVOURITES
from app.baskets.recommender.extractor import NOTHING, FeatureExtractor, visits_of
from app.baskets.recommender.neighbours import NeighbourGraph
from app.core.arrays import Bools, Floats, Ints
from app.core.baskets import Histories

MAX_REASONS = 3
_MIN_SHARE = 0.1
"""A reason far weaker than an item's strongest, or than its plain popularity, is not given."""
_SOURCES_AT_ONCE = 16


def reasons(
    extractor: FeatureExtractor, query: Query, histories: Histories | None, items: Ints, shared: Bools | None
) -> list[list[Reason]]:
    """For each of the items, strongest first. `shared` marks the pairs that a public key may hear of."""
    if not len(items):
        return []
    sources = [Reason(item, False) for item in query.cart.tolist()]
    lifts = [_lifts(extractor, query.cart, items)]
    if histories:
        first, end = visits_of(query, histories)
        lines = histories.baskets.items[histories.baskets.starts[first] : histories.baskets.starts[end]]
        bought, counts = np.unique(lines[(lines >= 0) & ~np.isin(lines, query.cart)], return_counts=True)
        favourite = np.argsort(np.argsort(-counts, kind="stable")) < FAVOURITES
        kept = favourite | np.isin(bought, items)
        bought, counts, favourite = bought[kept], counts[kept], favourite[kept]
        own = (bought[:, None] == items) * (counts / (end - first + 1))[:, None]
        own[favourite] += _lifts(extractor, bought[favourite], items) * (counts / len(lines))[favourite, None]
        sources += [Reason(item, True) for item in bought.tolist()]
        lifts.append(own)
    strengths = np.concatenate(lifts).T  # [items, sources]
    if shared is not None:
        for slot, source in enumerate(sources):
            strengths[:, slot] *= _may_name(extractor.graph, shared, source.item, items)
    popularity = extractor.graph.item_features[items, f.RATE]
    least = _MIN_SHARE * np.maximum(strengths.max(1, initial=0), popularity)
    strongest = np.argsort(-strengths, 1, kind="stable")[:, :MAX_REASONS]
    return [
        [sources[slot] for slot in slots if row[slot] > bar]
        for row, slots, bar in zip(strengths, strongest, least, strict=True)
    ]


def _may_name(graph: NeighbourGraph, shared: Bools, source: int, items: Ints) -> Bools:
    pairs = slice(*graph.starts[source : source + 2])
    return np.isin(items, graph.neighbours[pairs][shared[pairs]] if graph.eligible[source] else NOTHING)


def _lifts(extractor: FeatureExtractor, sources: Ints, items: Ints) -> Floats:
    """[sources, items]: how far each source, alone in a cart, lifts each item above its usual rate."""
    lifts = np.zeros((len(sources), len(items)), np.float32)
    order = np.argsort(items)
    only = items[order]
    for start in range(0, len(sources), _SOURCES_AT_ONCE):
        carts = sources[start : start + _SOURCES_AT_ONCE, None]
        found = extractor.read([Query(cart, len(only), NOTHING, only) for cart in carts], None, 0)
        pair = found.features[:, f.AT_POOLED :]
        rate = found.features[:, f.AT_ITEM + f.RATE]
        lift = np.maximum(pair[:, f.CONFIDENCE] - rate, 0) + pair[:, f.EASE] + 0.01 * pair[:, f.SIMILARITY]
        rows = start + np.repeat(np.arange(len(carts)), np.diff(found.bounds))
        lifts[rows, order[np.searchsorted(only, found.items)]] = lift
    return lifts
