"""Reads requests into candidates with their signals. Training and serving both go through it."""

import threading
from collections.abc import Sequence

import numpy as np
import torch

from app.arrays import Ints, offsets
from app.artifacts.bundle import Bundle
from app.baskets.query import Query
from app.baskets.recommender.evidence import STAND_INS, lay_out
from app.baskets.recommender.habits import Visits
from app.baskets.recommender.network import Encoder
from app.baskets.recommender.shortlist import FAVOURITES, Requests, Shortlists, decode, shortlist
from app.baskets.recommender.signals import ANONYMOUS, SIGNALS
from app.baskets.recommender.tally import Bags, Tally
from app.baskets.shelf import Shelf
from app.ledger import Histories

NOTHING: Ints = np.empty(0, np.int32)
_NO_VISITS = Visits(np.empty(0), np.zeros(1, np.int64), NOTHING, 0.0)


def visits_of(query: Query, histories: Histories | None) -> tuple[int, int]:
    """The first and end of the shopper's entries in the histories; (0, 0) unless one is a purchase."""
    if histories is None or query.shopper < 0:
        return 0, 0
    first, end = histories.bounds[query.shopper : query.shopper + 2].tolist()
    return (first, end) if histories.ledger.starts[end] > histories.ledger.starts[first] else (0, 0)


class SignalReader:
    def __init__(self, bundle: Bundle, shelf: Shelf) -> None:
        self.evidence = lay_out(bundle.parts["evidence"], shelf)
        autoencoder = bundle.parts["autoencoder"]
        self._vectors, self._bias = (np.asarray(autoencoder.arrays[name]) for name in ("vectors", "bias"))
        self._encoder = autoencoder.parts["encoder"].fill(Encoder(self._vectors.shape[1]))
        self._spare: int = bundle.values["candidates"]
        self._threads = threading.local()

    def wanted(self, k: int) -> int:
        """How many candidates are scored to answer with k."""
        return min(self._spare + 2 * k, len(self.evidence.traits))

    def read(self, queries: Sequence[Query], histories: Histories | None, now: float) -> Shortlists:
        """Without histories the signals are the anonymous ones. With them, each shopper needs a purchase."""
        if not hasattr(self._threads, "tally"):
            self._threads.tally = Tally.blank(len(self.evidence.traits))
        runs = [run for q in queries for run in (q.cart, q.banned, NOTHING if q.only is None else q.only)]
        plans = [(self.wanted(q.k), q.only is not None, *visits_of(q, histories)) for q in queries]
        codes, bounds = np.concatenate(runs, dtype=np.int32), offsets([len(run) for run in runs])
        history, sides = _NO_VISITS, 1
        if histories:
            ledger = histories.ledger
            history, sides = Visits(ledger.day, ledger.starts, ledger.items, float(now)), 2

        count, rows = len(queries), sum(plan[0] for plan in plans)
        room = STAND_INS * (sum(len(query.cart) for query in queries) + FAVOURITES * count)
        bags = Bags(
            np.empty(room, np.int64),
            np.zeros(sides * count + 1, np.int64),
            np.empty(sides * count, np.float32),
            np.empty(room, np.float32),
        )
        signals = np.empty((rows, len(SIGNALS if histories else ANONYMOUS)), np.float32)
        out = Shortlists(
            np.zeros(count + 1, np.int64), np.empty(rows, np.int32), signals, np.empty(count, np.float32)
        )
        requests = Requests(codes, bounds, np.array(plans, np.int64))
        shortlist(self.evidence, requests, history, self._threads.tally, bags, out)

        bagged, filled = bags.starts[-1], out.bounds[-1]
        inputs = (self._vectors, bags.items[:bagged], bags.starts, bags.sizes, bags.weights[:bagged])
        encoded = self._encoder(*map(torch.from_numpy, inputs))
        decode(self.evidence, encoded.numpy(), self._vectors, self._bias, out)
        return Shortlists(out.bounds, out.items[:filled], signals[:filled], out.cart_sizes)
