"""Each item's nearest neighbours, with what the baskets say about every such pair."""

from collections.abc import Hashable, Sequence

import numpy as np
import scipy.sparse as sp
import torch

from app.arrays import Floats, Ints
from app.baskets.recommender.likeness import most_alike, term_vectors, terms_of
from app.baskets.recommender.loops import keep_highest, sort_key, vectorised
from app.baskets.recommender.signals import CONFIDENCE, EASE, LIFT, LIKENESS, LINK_COUNT, PRICE, REVERSE
from app.catalogue import UNLISTED, Catalogue
from app.ledger import Ledger
from training.baskets.recommender.config import RecommenderConfig
from training.baskets.recommender.ease import ease_weights
from training.baskets.recommender.traits import fading

KIN = 24
_PREFIXES = 20
_COUNTS = 4  # confidence, share, recent and latest
X = dict(diag=1.001, core=0, shrink=10.0, pw=0.4, hl=90, sp=0.5, r=14, l=3, rs=0.5)


def describe(items: Sequence[str], catalogue: Catalogue) -> sp.csr_array:
    """Items by their terms. The start of a code counts too, since shops and makers number a range alike."""

    def terms(item: str) -> list[Hashable]:
        prefixes = (("code", item[:length]) for length in range(2, min(len(item), _PREFIXES) + 1))
        return [*terms_of(catalogue.get(item, UNLISTED)), *prefixes]

    return term_vectors(map(terms, items))


def find_kin(terms: sp.csr_array, sales: Ints) -> tuple[Ints, Floats]:
    """The items that most resemble each, itself among them."""
    return most_alike(terms, np.arange(len(sales)), np.argsort(-sales, kind="stable"), KIN + 1)


def item_links(
    past: Ledger,
    ages: Floats,
    traits: Floats,
    kin: tuple[Ints, Floats],
    config: RecommenderConfig,
    device: torch.device,
) -> dict[str, Ints | Floats]:
    item_count, sizes = len(traits), past.sizes
    baskets = past.matrix(item_count)
    by_item = baskets.T.tocsr()
    sold = np.diff(by_item.indptr)
    # A pair means less in a large basket, where everything meets everything.
    damping = (sizes / sizes.mean() + 0.5) ** -X["rs"]
    slow = fading(ages, X["hl"])
    presence = np.column_stack(
        [np.ones(len(past)), slow, damping * fading(ages, X["r"]), damping * fading(ages, X["l"])]
    )
    votes = presence.astype(np.float32)
    votes[:, 1] /= np.maximum(sizes - 1, 1)
    inverse = (1 / (by_item @ presence + X["shrink"] * np.array([1, 0.5, 0.5, 0.5]))).astype(np.float32)

    room = min(config.neighbours, item_count)
    starts = np.zeros(item_count + 1, np.int64)
    neighbours, links = (
        np.empty(item_count * room, np.int32),
        np.zeros((item_count * room, LINK_COUNT), np.float32),
    )
    _count_pairs(
        (past.starts, past.items, by_item.indptr.astype(np.int64), by_item.indices.astype(np.int32)),
        (
            votes,
            inverse,
            np.array([1, sizes.mean() / 2, 1, 0.5], np.float32),
            ((sold + 10.0) ** -X["pw"]).astype(np.float32),
        ),
        (kin[0], kin[1] * (sold[kin[0]] > 0) * (sold > 0)[:, None]),
        (
            np.zeros((item_count, _COUNTS + 1), np.float32),
            np.empty(item_count + 1, np.int32),
            np.empty(item_count, np.int64),
        ),
        room,
        (starts, neighbours, links),
    )
    neighbours, links = neighbours[: starts[-1]], links[: starts[-1]]
    sources = np.repeat(np.arange(item_count, dtype=np.int32), np.diff(starts))
    together = links[:, CONFIDENCE] / inverse[sources, 0]
    company = (by_item @ (sizes - 1.0)).astype(np.float32)
    expected = company[sources] * company[neighbours] / max(company.sum(), 1)
    links[:, LIFT] = np.maximum(np.log((together + 1) / (expected + 1)), 0)
    links[:, REVERSE] = together * inverse[neighbours, 0]
    ratio = traits[sources, PRICE] / traits[neighbours, PRICE]
    links[:, LIKENESS] *= 0.25 + 0.75 * np.minimum(ratio, 1 / ratio) ** 4

    weights = slow * (sizes + 2.0) ** -X["sp"]
    baskets.data *= np.repeat(np.sqrt(weights / weights.mean()), sizes)
    links[:, EASE] = ease_weights(baskets, starts, neighbours, links[:, CONFIDENCE], config.ridge, device, X["diag"], X["core"])
    return {"starts": starts, "neighbours": neighbours, "links": links}


@vectorised
def _count_pairs(
    baskets: tuple[Ints, Ints, Ints, Ints],
    weights: tuple[Floats, Floats, Floats, Floats],
    kin: tuple[Ints, Floats],
    scratch: tuple[Floats, Ints, Ints],
    room: int,
    out: tuple[Ints, Ints, Floats],
) -> None:
    """One item at a time: count its company, and keep the `room` strongest pairs."""
    basket_starts, basket_items, holder_starts, holders = baskets
    votes, inverse, mix, rarity = weights
    kin_items, cosines = kin
    counts, met, keys = scratch
    starts, neighbours, links = out
    for item in range(len(counts)):
        size = np.int64(0)
        counts[item, 0] = 1  # so that it never meets itself
        for position in range(holder_starts[item], holder_starts[item + 1]):
            basket = holders[position]
            for line in range(basket_starts[basket], basket_starts[basket + 1]):
                other = basket_items[line]
                met[size] = other
                size += counts[other, 0] == 0
                for column in range(_COUNTS):
                    counts[other, column] += votes[basket, column]
        for rank in range(kin_items.shape[1]):
            if cosines[item, rank] > 0:
                other = kin_items[item, rank]
                met[size] = other
                size += counts[other, 0] == 0
                counts[other, _COUNTS] = cosines[item, rank]
        for place in range(size):
            other, strength = met[place], 0.0
            for column in range(_COUNTS):
                counts[other, column] *= inverse[item, column]
                strength += mix[column] * counts[other, column]
            keys[place] = sort_key(strength * rarity[other] + counts[other, _COUNTS], other)
        kept = keep_highest(keys, size, room)
        for rank in range(kept):
            link = starts[item] + rank
            neighbours[link] = keys[rank]
            for column in range(_COUNTS):
                links[link, CONFIDENCE + column] = counts[keys[rank], column]
            links[link, LIKENESS] = counts[keys[rank], _COUNTS]
        starts[item + 1] = starts[item] + kept
        met[size] = item
        for place in range(size + 1):
            for column in range(_COUNTS + 1):
                counts[met[place], column] = 0
