"""Why an item was recommended: the cart items and past purchases whose own evidence for it is strongest."""

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.baskets.query import Query, Reason
from app.baskets.recommender import signals as s
from app.baskets.recommender.evidence import Evidence
from app.baskets.recommender.reader import NOTHING, SignalReader, visits_of
from app.baskets.recommender.shortlist import FAVOURITES
from app.ledger import Histories

MOST_REASONS = 3
_LEAST_SHARE = 0.1
"""A reason far weaker than an item's strongest, or than its plain popularity, is not given."""
_SOURCES_AT_ONCE = 16


def reasons(
    reader: SignalReader, query: Query, histories: Histories | None, items: Ints, shared: Bools | None
) -> list[list[Reason]]:
    """For each of the items, strongest first. `shared` marks the links that a public key may hear of."""
    if not len(items):
        return []
    sources, pulls = (
        [Reason(item, False) for item in query.cart.tolist()],
        [_pulls(reader, query.cart, items)],
    )
    if histories:
        first, end = visits_of(query, histories)
        lines = histories.ledger.items[histories.ledger.starts[first] : histories.ledger.starts[end]]
        bought, counts = np.unique(lines[(lines >= 0) & ~np.isin(lines, query.cart)], return_counts=True)
        favourite = np.argsort(np.argsort(-counts, kind="stable")) < FAVOURITES
        kept = favourite | np.isin(bought, items)
        bought, counts, favourite = bought[kept], counts[kept], favourite[kept]
        own = (bought[:, None] == items) * (counts / (end - first + 1))[:, None]
        own[favourite] += _pulls(reader, bought[favourite], items) * (counts / len(lines))[favourite, None]
        sources += [Reason(item, True) for item in bought.tolist()]
        pulls.append(own)
    strengths = np.concatenate(pulls).T  # [items, sources]
    if shared is not None:
        for place, source in enumerate(sources):
            strengths[:, place] *= _may_name(reader.evidence, shared, source.item, items)
    popularity = reader.evidence.traits[items, s.RATE]
    least = _LEAST_SHARE * np.maximum(strengths.max(1, initial=0), popularity)
    strongest = np.argsort(-strengths, 1, kind="stable")[:, :MOST_REASONS]
    return [
        [sources[place] for place in places if row[place] > bar]
        for row, places, bar in zip(strengths, strongest, least, strict=True)
    ]


def _may_name(evidence: Evidence, shared: Bools, source: int, items: Ints) -> Bools:
    links = slice(*evidence.starts[source : source + 2])
    return np.isin(items, evidence.neighbours[links][shared[links]] if evidence.eligible[source] else NOTHING)


def _pulls(reader: SignalReader, sources: Ints, items: Ints) -> Floats:
    """[sources, items]: how far each source, alone in a cart, lifts each item above its usual rate."""
    pulls, order = np.zeros((len(sources), len(items)), np.float32), np.argsort(items)
    only = items[order]
    for start in range(0, len(sources), _SOURCES_AT_ONCE):
        carts = sources[start : start + _SOURCES_AT_ONCE, None]
        found = reader.read([Query(cart, len(only), NOTHING, only) for cart in carts], None, 0)
        links, rate = found.signals[:, s.AT_POOLED :], found.signals[:, s.AT_TRAITS + s.RATE]
        lift = np.maximum(links[:, s.CONFIDENCE] - rate, 0) + links[:, s.EASE] + 0.01 * links[:, s.LIKENESS]
        rows = start + np.repeat(np.arange(len(carts)), np.diff(found.bounds))
        pulls[rows, order[np.searchsorted(only, found.items)]] = lift
    return pulls
