"""Each item's neighbours and features. A cold item, which never sold, takes similar items as its proxies."""

from typing import NamedTuple

import numpy as np

from app.artifacts.bundle import Bundle
from app.artifacts.features import in_current_order
from app.baskets.item_index import ItemIndex
from app.baskets.recommender.features import DEMAND, FORECAST, ITEM_FEATURES, PAIR_FEATURES, RATE
from app.baskets.recommender.similarity import most_similar, term_vectors, terms_of
from app.core.arrays import Bools, Floats, Ints, offsets

PROXIES = 6
MAX_DEMAND_SHARE = 0.5
_COLD_PER_PROXY = 8


class NeighbourGraph(NamedTuple):
    starts: Ints  # int64; item i is linked to neighbours[starts[i] : starts[i + 1]]
    neighbours: Ints  # int32
    pair_features: Floats  # float32 [neighbours, PAIR_FEATURES]
    item_features: Floats  # float32 [items, ITEM_FEATURES]
    eligible: Bools
    has_sales: Bools  # any other item, as a neighbour, is passed over
    on_sale: Floats  # float32, as in the `ItemIndex`
    bestsellers: Ints  # int32; all items by falling forecast
    proxies: Ints  # int32 [items, PROXIES]; a sold item stands for itself alone
    shares: Floats  # float32, in step with proxies; they sum to one at most, and zeros come last
    demand_share: Floats  # float32 [items]; how much of its proxies' demand an item is expected to have
    cold_starts: Ints  # int64; the unsold items that each item brings to the candidates
    cold_items: Ints  # int32


def build_graph(bundle: Bundle, item_index: ItemIndex) -> NeighbourGraph:
    arrays = {name: np.asarray(array) for name, array in bundle.arrays.items()}
    names = bundle.values
    item_features = np.zeros((len(item_index.items), len(ITEM_FEATURES)), np.float32)
    item_features[: item_index.trained_count] = in_current_order(
        arrays["traits"], names["item_features"], ITEM_FEATURES
    )
    item_features[~item_index.has_sales] = 0
    has_sales = item_features[:, RATE] > 0
    sold = np.flatnonzero(has_sales)
    unsold = np.flatnonzero(~has_sales)
    best_first = sold[np.argsort(-item_features[sold, FORECAST], kind="stable")]
    proxies, shares = _proxies(item_index, best_first, unsold)

    borrowed = np.einsum("is,ist->it", shares[unsold], item_features[proxies[unsold]])
    demand_share = np.ones(len(item_features), np.float32)
    # However many items have never sold, together they get no more than newcomers were seen to get.
    claimed = float(borrowed[item_index.eligible[unsold], FORECAST].sum())
    demand_share[unsold] = min(MAX_DEMAND_SHARE, bundle.values["newcomer_demand"] / max(claimed, 1e-9))
    borrowed[:, : len(DEMAND)] *= demand_share[unsold, None]
    unexplained = 1 - shares[unsold].sum(1, keepdims=True)
    typical = np.median(item_features[sold, len(DEMAND) :], 0) if len(sold) else 1
    borrowed[:, len(DEMAND) :] += unexplained * typical
    item_features[unsold] = borrowed

    by_forecast = np.argsort(-item_features[:, FORECAST] * item_index.on_sale, kind="stable").astype(np.int32)
    return NeighbourGraph(
        arrays["starts"],
        arrays["neighbours"],
        in_current_order(arrays["links"], names["pair_features"], PAIR_FEATURES),
        item_features,
        item_index.eligible,
        has_sales,
        item_index.on_sale,
        by_forecast,
        proxies,
        shares,
        demand_share,
        *_cold_items(unsold[item_index.eligible[unsold]], proxies, shares),
    )


def _proxies(item_index: ItemIndex, sold: Ints, unsold: Ints) -> tuple[Ints, Floats]:
    proxies = np.zeros((len(item_index.items), PROXIES), np.int32)
    shares = np.zeros(proxies.shape, np.float32)
    proxies[sold, 0], shares[sold, 0] = sold, 1
    cold = (item_index.entries[code] for code in unsold.tolist())
    if len(sold) and any(entry.name or entry.category or entry.group for entry in cold):
        vectors = term_vectors(map(terms_of, item_index.entries))
        proxies[unsold], cosines = most_similar(vectors, unsold, sold, PROXIES)
        # The constant keeps a faint resemblance from counting as a whole item.
        shares[unsold] = cosines**2 / ((cosines**2).sum(1, keepdims=True) + 0.02)
    return proxies, shares


def _cold_items(unsold: Ints, proxies: Ints, shares: Floats) -> tuple[Ints, Ints]:
    rows, ranks = np.nonzero(shares[unsold])
    cold_items = unsold[rows]
    their_proxies = proxies[cold_items, ranks]
    order = np.lexsort((-shares[cold_items, ranks], their_proxies))
    cold_items = cold_items[order]
    their_proxies = their_proxies[order]
    kept = np.arange(len(their_proxies)) - np.searchsorted(their_proxies, their_proxies) < _COLD_PER_PROXY
    return offsets(np.bincount(their_proxies[kept], minlength=len(shares))), cold_items[kept].astype(np.int32)
