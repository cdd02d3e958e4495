"""Reads requests into candidates with their signals. Training and serving both go through it."""

import threading
from collections.abc import Sequence

import numpy as np
import torch

from app.arrays import offsets
from app.artifacts.bundle import Bundle
from app.baskets.query import Query
from app.baskets.recommender.evidence import STAND_INS, lay_out
from app.baskets.recommender.network import Encoder
from app.baskets.recommender.shortlist import FAVOURITES, Requests, Shortlists, decode, shortlist
from app.baskets.recommender.signals import ANONYMOUS, CART_COUNT, SHOPPER_COUNT, SIGNALS
from app.baskets.recommender.tally import Tally
from app.baskets.shelf import Shelf
from app.ledger import Histories

_NOTHING = np.empty(0, np.int32)
_NO_HISTORY = (np.empty(0), np.zeros(1, np.int64), _NOTHING)


def visits_of(query: Query, histories: Histories | None) -> tuple[int, int]:
    """The shopper's entries in the histories' ledger; none unless one of them is a purchase."""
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

    def wanted(self, query: Query) -> int:
        """How many candidates are scored to answer this."""
        return min(self._spare + 2 * query.k, len(self.evidence.traits))

    def read(self, queries: Sequence[Query], histories: Histories | None, now: float) -> Shortlists:
        """Without histories the signals are the anonymous ones. With them, each query must have a purchase."""
        if not hasattr(self._threads, "tally"):
            self._threads.tally = Tally.blank(len(self.evidence.traits))
        runs = [run for q in queries for run in (q.cart, q.banned, _NOTHING if q.only is None else q.only)]
        plans = [(self.wanted(q), q.only is not None, *visits_of(q, histories)) for q in queries]
        ledger = histories.ledger if histories else None
        requests = Requests(
            np.concatenate(runs, dtype=np.int32),
            offsets([len(run) for run in runs]),
            np.array(plans, np.int64),
            *((ledger.day, ledger.starts, ledger.items) if ledger else _NO_HISTORY),
            float(now),
        )
        rows, bags = sum(plan[0] for plan in plans), len(queries) * (2 if ledger else 1)
        room = STAND_INS * (sum(len(query.cart) for query in queries) + FAVOURITES * len(queries))
        out = Shortlists(
            np.zeros(len(queries) + 1, np.int64),
            np.empty(rows, np.int32),
            np.empty((rows, len(SIGNALS if ledger else ANONYMOUS)), np.float32),
            np.zeros(bags + 1, np.int64),
            np.empty(room, np.int64),
            np.empty(room, np.float32),
            np.empty(bags, np.float32),
        )
        context = np.empty(CART_COUNT + SHOPPER_COUNT, np.float32)
        shortlist(self.evidence, requests, self._threads.tally, out, context)
        bagged, filled = out.bag_starts[-1], out.bounds[-1]
        bag = (self._vectors, out.bag_items[:bagged], out.bag_starts, out.bag_sizes, out.bag_weights[:bagged])
        codes = self._encoder(*map(torch.from_numpy, bag))
        decode(self.evidence, codes.numpy(), self._vectors, self._bias, out)
        return out._replace(items=out.items[:filled], signals=out.signals[:filled])
