"""Reads a `baskets` bundle of artifact format 1 as the current format."""

import numpy as np

from app.artifacts.bundle import Bundle
from app.baskets.prices import UsualPrices
from app.baskets.similar.measure import Behaviour
from app.core.arrays import Floats, Ints
from app.core.catalogue import UNLISTED, is_custom
from app.core.clock import NO_GAPS

_SALES_PER_BUYER_OF_CUSTOM_LINE = 4

# That format stored no names of features. These are the ones that it had.
_PAIR = ["ease", "confidence", "share", "recent", "latest", "lift", "reverse", "similarity"]
_ITEM = "forecast rate rate_30 rate_7 rate_2 small_rate basket_size price markdown repurchase gap"
_HISTORY = "own_rate own_60 own_14 overlap own_count own_days own_visits due"
_SUMS, _PEAKS, _TASTE = (" ".join(f"{kind}_{name}" for name in _PAIR) for kind in ("sum", "peak", "taste"))
_RANKER = (
    f"prior dae {_SUMS} {_PEAKS} {_ITEM} size smallness cohesion "
    f"taste_dae {_TASTE} {_HISTORY} visits usual_size away familiar loyalty pace"
)


def upgrade(bundle: Bundle) -> Bundle:
    """It counted no buyers, so an item's sales stand in for them, and no pair is known to be shared."""
    sales = np.diff(bundle.parts["amounts"].arrays["starts"])  # counted up to 32
    custom = [is_custom(item, UNLISTED) for item in bundle.values["items"]]
    buyers = np.where(custom, sales // _SALES_PER_BUYER_OF_CUSTOM_LINE, sales)
    codes = np.arange(len(sales), dtype=np.int32)
    bundle = bundle.plus(
        arrays={"buyers": buyers, "dormant": np.zeros(len(sales), bool), "generator_codes": codes},
        parts={"prices": _prices(bundle.parts["amounts"].arrays["prices"], sales)},
    )
    if "paper" in bundle.parts:
        return bundle.plus(
            parts={"similar": Bundle(Behaviour.of(np.zeros((len(sales), 1)), sales)._asdict())}
        )
    recommender = bundle.parts["recommender"]
    similar = Bundle(Behaviour.of(recommender.parts["autoencoder"].arrays["vectors"], sales)._asdict())
    graph = recommender.parts["evidence"].plus(
        values={"pair_features": _PAIR, "item_features": _ITEM.split()}
    )
    ranker = recommender.parts["head"].plus(values={"features": _RANKER.split()})
    shared = np.zeros(len(graph.arrays["neighbours"]), bool)
    recommender = recommender.plus(arrays={"shared": shared}, parts={"evidence": graph, "head": ranker})
    generator = bundle.parts["generator"].plus(arrays={"edges": NO_GAPS.edges, "skipped": NO_GAPS.skipped})
    return bundle.plus(parts={"recommender": recommender, "generator": generator, "similar": similar})


def _prices(sampled: Floats, sales: Ints) -> Bundle:
    """The commonest among the generator's samples. Nobody knows who paid it, so it counts as one buyer's."""
    items = np.repeat(np.arange(len(sales)), sales)
    usual = UsualPrices.of(items, np.arange(len(items)), sampled, len(sales), recent=len(items))
    return Bundle(usual._replace(buyers=np.minimum(usual.buyers, 1))._asdict())
