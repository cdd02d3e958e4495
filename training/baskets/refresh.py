"""Puts new counts under a trained version's networks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.artifacts.bundle import Bundle
from app.baskets.recommender.features import CONFIDENCE, EASE
from app.core.arrays import Floats, Ints
from app.core.baskets import TrainingData
from training.baskets.counts import Counts, match_pairs, positions
from training.baskets.items import find_dormant, usual_prices
from training.baskets.recommender.forecast import forecast
from training.baskets.recommender.item_features import feature_table, growth
from training.baskets.recommender.neighbours import graph_bundle
from training.baskets.recommender.pair_counts import Neighbours

_SMALLEST_SHARE = 1e-8


def refreshed(trained: Bundle, counts: Counts, sales: TrainingData) -> Bundle:
    """`sales` are the orders that were read for the counts. Items that no order holds any more are gone."""
    recommender = trained.parts["recommender"]
    graph, named = recommender.parts["evidence"], counts.item_features
    old_codes = positions(counts.items, trained.values["items"])
    _carry_ease_weights(counts.neighbours, old_codes, graph)
    table = feature_table(named | {"forecast": forecast(recommender.parts.get("forecaster"), named)})
    risen = growth(named, counts.faded_counts)
    parts = {
        "evidence": graph_bundle(counts.neighbours, table, risen, graph.values["newcomer_demand"]),
        "autoencoder": _autoencoder(recommender, old_codes, named["rate_30"]),
    }
    read = positions(sales.items, counts.items)

    def renewed(old: NDArray[Any], new: NDArray[Any]) -> NDArray[Any]:
        """An item that only a large shop's older orders hold keeps its value."""
        values = _carried(old, old_codes)
        values[read] = new
        return values

    similar = {name: _carried(old, old_codes) for name, old in trained.parts["similar"].arrays.items()}
    old_prices = trained.parts["prices"].arrays
    prices = {name: renewed(old_prices[name], new) for name, new in usual_prices(sales)._asdict().items()}
    new_codes = np.append(positions(trained.values["items"], counts.items), -1)
    return trained.plus(
        arrays={
            "buyers": counts.buyers,
            "dormant": renewed(trained.arrays["dormant"], find_dormant(sales)),
            "generator_codes": new_codes[trained.arrays["generator_codes"]],
        },
        values={"items": counts.items},
        parts={
            "recommender": recommender.plus(arrays={"shared": counts.shared}, parts=parts),
            "prices": Bundle(prices),
            "similar": Bundle(similar),
        },
    )


def _carried(old: NDArray[Any], old_codes: Ints) -> NDArray[Any]:
    """The rows under their new codes, with zeros for a new item."""
    rows = old[old_codes]
    rows[old_codes < 0] = 0
    return rows


def _carry_ease_weights(found: Neighbours, old_codes: Ints, graph: Bundle) -> None:
    """Solving for them anew would take most of the time. A weight shrinks with its pair's confidence."""
    old = graph.arrays
    matches = match_pairs(found.starts, found.neighbours, old_codes, old["starts"], old["neighbours"])
    pairs = np.flatnonzero(matches >= 0)
    ease, confidence = (
        old["links"][matches[pairs], graph.values["pair_features"].index(name)]
        for name in ("ease", "confidence")
    )
    left = (found.pair_features[pairs, CONFIDENCE] + 1e-9) / (confidence + 1e-9)
    found.pair_features[pairs, EASE] = ease * np.minimum(left, 1)


def _autoencoder(recommender: Bundle, old_codes: Ints, rates: Floats) -> Bundle:
    """An item's bias holds its popularity, so it follows that. A new item has nothing else."""
    autoencoder, graph = recommender.parts["autoencoder"], recommender.parts["evidence"]
    old_rates = graph.arrays["traits"][:, graph.values["item_features"].index("rate_30")]
    learned = autoencoder.arrays["bias"] - _log_shares(old_rates)
    bias = (_carried(learned, old_codes) + _log_shares(rates)).astype(np.float32)
    return autoencoder.plus(
        arrays={"vectors": _carried(autoencoder.arrays["vectors"], old_codes), "bias": bias}
    )


def _log_shares(rates: Floats) -> Floats:
    return np.asarray(np.log(rates / rates.sum() + _SMALLEST_SHARE))
