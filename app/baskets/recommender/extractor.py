"""Reads requests into candidates with their features. Training and serving both go through it."""

import threading
from collections.abc import Sequence

import numpy as np
import torch

from app.artifacts.bundle import Bundle
from app.baskets.item_index import ItemIndex
from app.baskets.query import Query
from app.baskets.recommender.accumulator import Accumulator, Bags
from app.baskets.recommender.candidates import FAVOURITES, Candidates, Requests, decode, select_candidates
from app.baskets.recommender.features import ANONYMOUS, FEATURES, FORECAST
from app.baskets.recommender.history_features import HistoryArrays
from app.baskets.recommender.neighbours import PROXIES, build_graph
from app.baskets.recommender.network import Encoder
from app.baskets.reranking.reranker import Reranker
from app.core.arrays import Ints, offsets
from app.core.baskets import Histories

NOTHING: Ints = np.empty(0, np.int32)
_NO_VISITS = HistoryArrays(np.empty(0), np.zeros(1, np.int64), NOTHING, 0.0)


def visits_of(query: Query, histories: Histories | None) -> tuple[int, int]:
    """The first and end of the shopper's entries in the histories; (0, 0) unless one is a purchase."""
    if histories is None or query.shopper < 0:
        return 0, 0
    first, end = histories.bounds[query.shopper : query.shopper + 2].tolist()
    return (first, end) if histories.baskets.starts[end] > histories.baskets.starts[first] else (0, 0)


class FeatureExtractor:
    def __init__(self, bundle: Bundle, item_index: ItemIndex) -> None:
        self.graph = build_graph(bundle.parts["evidence"], item_index)
        autoencoder = bundle.parts["autoencoder"]
        self._vectors, self._bias = (np.asarray(autoencoder.arrays[name]) for name in ("vectors", "bias"))
        self._encoder = autoencoder.parts["encoder"].fill(Encoder(self._vectors.shape[1]))
        self._spare: int = bundle.values["candidates"]
        self._threads = threading.local()
        self.demand = self.graph.item_features[:, FORECAST] * item_index.on_sale
        self.plain = Reranker(item_index, self.demand)

    def wanted(self, k: int) -> int:
        """How many candidates are scored to answer with k."""
        return min(self._spare + 2 * k, len(self.graph.item_features))

    def read(
        self,
        queries: Sequence[Query],
        histories: Histories | None,
        now: float,
        reranker: Reranker | None = None,
    ) -> Candidates:
        """Without histories the features are the anonymous ones. With them, each shopper needs a purchase."""
        if not hasattr(self._threads, "accumulator"):
            self._threads.accumulator = Accumulator.blank(len(self.graph.item_features))
        runs = [run for q in queries for run in (q.cart, q.banned, NOTHING if q.only is None else q.only)]
        plans = [(self.wanted(q.k), q.only is not None, *visits_of(q, histories)) for q in queries]
        codes = np.concatenate(runs, dtype=np.int32)
        bounds = offsets([len(run) for run in runs])
        history, sides = _NO_VISITS, 1
        if histories:
            baskets = histories.baskets
            history = HistoryArrays(baskets.day, baskets.starts, baskets.items, float(now))
            sides = 2

        count = len(queries)
        reranker = reranker or self.plain
        lists = reranker.lists(queries)
        rows = sum(plan[0] for plan in plans) + reranker.room_for_pins(queries)
        room = PROXIES * (sum(len(query.cart) for query in queries) + FAVOURITES * count)
        bags = Bags(
            np.empty(room, np.int64),
            np.zeros(sides * count + 1, np.int64),
            np.empty(sides * count, np.float32),
            np.empty(room, np.float32),
        )
        features = np.empty((rows, len(FEATURES if histories else ANONYMOUS)), np.float32)
        out = Candidates(
            np.zeros(count + 1, np.int64), np.empty(rows, np.int32), features, np.empty(count, np.float32)
        )
        requests = Requests(codes, bounds, np.array(plans, np.int64))
        select_candidates(self.graph, requests, lists, history, self._threads.accumulator, bags, out)

        bagged, filled = bags.starts[-1], out.bounds[-1]
        inputs = (self._vectors, bags.items[:bagged], bags.starts, bags.sizes, bags.weights[:bagged])
        encoded = self._encoder(*map(torch.from_numpy, inputs))
        decode(self.graph, encoded.numpy(), self._vectors, self._bias, out)
        return Candidates(out.bounds, out.items[:filled], features[:filled], out.cart_sizes)
