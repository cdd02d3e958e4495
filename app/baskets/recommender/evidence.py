"""What sales say about each item, laid out for one shelf. Unsold items borrow from those they resemble."""

from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats, Ints, offsets
from app.artifacts.bundle import Bundle
from app.baskets.recommender.likeness import most_alike, term_vectors, terms_of
from app.baskets.recommender.signals import DEMAND, FORECAST, RATE, TRAITS
from app.baskets.shelf import Shelf

STAND_INS = 6
MOST_CREDIT = 0.5
_FOLLOWERS = 8


class Evidence(NamedTuple):
    starts: Ints  # int64; item i is linked to neighbours[starts[i] : starts[i + 1]]
    neighbours: Ints  # int32
    links: Floats  # float32 [neighbours, LINKS]
    traits: Floats  # float32 [shelf, TRAITS]
    eligible: Bools
    has_sales: Bools  # a link to any other item is passed over
    on_sale: Floats  # float32, as on the shelf
    bestsellers: Ints  # int32; the eligible items by falling forecast
    stand_ins: Ints  # int32 [shelf, STAND_INS]; a sold item stands for itself alone
    shares: Floats  # float32, in step with stand_ins; they sum to one at most, and zeros come last
    credit: Floats  # float32 [shelf]; how much of its stand-ins' demand an item is expected to have
    follower_starts: Ints  # int64; the unsold items that each item brings to a shortlist
    followers: Ints  # int32


def lay_out(bundle: Bundle, shelf: Shelf) -> Evidence:
    arrays = {name: np.asarray(array) for name, array in bundle.arrays.items()}
    traits = np.zeros((len(shelf.items), len(TRAITS)), np.float32)
    traits[: shelf.trained_count] = arrays["traits"]
    traits[~shelf.has_sales] = 0
    has_sales = traits[:, RATE] > 0
    sold, unsold = np.flatnonzero(has_sales), np.flatnonzero(~has_sales)
    stand_ins, shares = _stand_ins(shelf, sold[np.argsort(-traits[sold, FORECAST], kind="stable")], unsold)

    borrowed = np.einsum("is,ist->it", shares[unsold], traits[stand_ins[unsold]])
    credit = np.ones(len(traits), np.float32)
    # However many items have never sold, together they get no more than newcomers were seen to get.
    claimed = float(borrowed[shelf.eligible[unsold], FORECAST].sum())
    credit[unsold] = min(MOST_CREDIT, bundle.values["newcomer_demand"] / max(claimed, 1e-9))
    borrowed[:, : len(DEMAND)] *= credit[unsold, None]
    unexplained = 1 - shares[unsold].sum(1, keepdims=True)
    borrowed[:, len(DEMAND) :] += unexplained * (
        np.median(traits[sold, len(DEMAND) :], 0) if len(sold) else 1
    )
    traits[unsold] = borrowed

    by_forecast = np.argsort(-traits[:, FORECAST] * shelf.on_sale, kind="stable").astype(np.int32)
    return Evidence(
        arrays["starts"],
        arrays["neighbours"],
        arrays["links"],
        traits,
        shelf.eligible,
        has_sales,
        shelf.on_sale,
        by_forecast[shelf.eligible[by_forecast]],
        stand_ins,
        shares,
        credit,
        *_followers(unsold[shelf.eligible[unsold]], stand_ins, shares),
    )


def _stand_ins(shelf: Shelf, sold: Ints, unsold: Ints) -> tuple[Ints, Floats]:
    stand_ins = np.zeros((len(shelf.items), STAND_INS), np.int32)
    shares = np.zeros(stand_ins.shape, np.float32)
    stand_ins[sold, 0], shares[sold, 0] = sold, 1
    if len(sold) and any(
        shelf.entries[code].name or shelf.entries[code].category for code in unsold.tolist()
    ):
        vectors = term_vectors(map(terms_of, shelf.entries))
        stand_ins[unsold], cosines = most_alike(vectors, unsold, sold, STAND_INS)
        # The constant keeps a faint resemblance from counting as a whole item.
        shares[unsold] = cosines**2 / ((cosines**2).sum(1, keepdims=True) + 0.02)
    return stand_ins, shares


def _followers(unsold: Ints, stand_ins: Ints, shares: Floats) -> tuple[Ints, Ints]:
    rows, ranks = np.nonzero(shares[unsold])
    followers = unsold[rows]
    leaders = stand_ins[followers, ranks]
    order = np.lexsort((-shares[followers, ranks], leaders))
    followers, leaders = followers[order], leaders[order]
    kept = np.arange(len(leaders)) - np.searchsorted(leaders, leaders) < _FOLLOWERS
    return offsets(np.bincount(leaders[kept], minlength=len(shares))), followers[kept].astype(np.int32)
