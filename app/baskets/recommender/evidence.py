"""What sales say about each item, laid out for one shelf. Unsold items borrow from those they resemble."""

from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats, Ints, offsets
from app.artifacts.bundle import Bundle
from app.baskets.recommender.likeness import most_alike, term_vectors, terms_of
from app.baskets.recommender.signals import APPEAL, BASKET_SIZE, RATE
from app.baskets.shelf import Shelf

STAND_INS = 6
MOST_NEWNESS = 0.5
"""An unsold item is credited with at most this much of its stand-ins' demand."""
_FOLLOWERS = 8


class Evidence(NamedTuple):
    starts: Ints  # int64; item i is linked to neighbours[starts[i] : starts[i + 1]]
    neighbours: Ints  # int32
    links: Floats  # float32 [neighbours, LINKS]
    traits: Floats  # float32 [shelf, TRAITS]
    eligible: Bools
    bestsellers: Ints  # int32; the eligible items by falling appeal
    stand_ins: Ints  # int32 [shelf, STAND_INS]; a sold item stands for itself alone
    shares: Floats  # float32, in step with stand_ins; they sum to one at most, and zeros come last
    newness: float
    follower_starts: Ints  # int64; the unsold items that each item brings to a shortlist
    followers: Ints  # int32


def lay_out(bundle: Bundle, shelf: Shelf) -> Evidence:
    arrays = {name: np.asarray(array) for name, array in bundle.arrays.items()}
    count = len(shelf.items)
    traits = np.zeros((count, arrays["traits"].shape[1]), np.float32)
    traits[: shelf.trained_count] = arrays["traits"]
    sold, unsold = np.flatnonzero(traits[:, RATE]), np.flatnonzero(traits[:, RATE] == 0)
    stand_ins, shares = np.zeros((count, STAND_INS), np.int32), np.zeros((count, STAND_INS), np.float32)
    stand_ins[sold, 0], shares[sold, 0] = sold, 1
    if any(shelf.entries[code].name or shelf.entries[code].category for code in unsold.tolist()):
        offered = sold[np.argsort(-traits[sold, APPEAL], kind="stable")]
        vectors = term_vectors(map(terms_of, shelf.entries))
        stand_ins[unsold], cosines = most_alike(vectors, unsold, offered, STAND_INS)
        shares[unsold] = cosines**2 / ((cosines**2).sum(1, keepdims=True) + 0.02)

    borrowed = np.einsum("is,ist->it", shares[unsold], traits[stand_ins[unsold]])
    # A long list of items that never sold shares the demand that newcomers were seen to get.
    claimed = float(borrowed[shelf.eligible[unsold], RATE].sum())
    newness = min(MOST_NEWNESS, bundle.values["newcomer_demand"] / max(claimed, 1e-9))
    borrowed[:, :BASKET_SIZE] *= newness
    missing = 1 - shares[unsold].sum(1, keepdims=True)
    borrowed[:, BASKET_SIZE:] += missing * np.median(traits[sold, BASKET_SIZE:], 0)
    traits[unsold] = borrowed

    by_appeal = np.argsort(-traits[:, APPEAL], kind="stable").astype(np.int32)
    return Evidence(
        arrays["starts"],
        arrays["neighbours"],
        arrays["links"],
        traits,
        shelf.eligible,
        by_appeal[shelf.eligible[by_appeal]],
        stand_ins,
        shares,
        newness,
        *_followers(unsold[shelf.eligible[unsold]], stand_ins, shares),
    )


def _followers(unsold: Ints, stand_ins: Ints, shares: Floats) -> tuple[Ints, Ints]:
    rows, ranks = np.nonzero(shares[unsold])
    followers = unsold[rows]
    leaders = stand_ins[followers, ranks]
    order = np.lexsort((-shares[followers, ranks], leaders))
    followers, leaders = followers[order], leaders[order]
    kept = np.arange(len(leaders)) - np.searchsorted(leaders, leaders) < _FOLLOWERS
    return offsets(np.bincount(leaders[kept], minlength=len(shares))), followers[kept].astype(np.int32)
