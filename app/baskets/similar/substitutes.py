"""Scores items as substitutes for one."""

from collections import Counter
from itertools import chain, pairwise

import numpy as np
import scipy.sparse as sp

from app.artifacts.bundle import Bundle
from app.baskets.item_index import ItemIndex
from app.baskets.labels import categories_of
from app.baskets.recommender.features import CONFIDENCE, REVERSE
from app.baskets.recommender.neighbours import NeighbourGraph
from app.baskets.recommender.similarity import term_vectors, words_of
from app.baskets.recommender.top_k import sort_keys
from app.baskets.similar.measure import Behaviour, ItemVectors, similarities
from app.core.arrays import Floats, Ints

NEAREST = 256
_POPULARITY = 1e-4
"""Where nothing is alike, best sellers come first."""
_COMPLEMENT_POWER = 6


class Substitutes:
    def __init__(
        self, bundle: Bundle, item_index: ItemIndex, demand: Floats, graph: NeighbourGraph | None
    ) -> None:
        vectors, scales, habits = (np.asarray(bundle.arrays[name]) for name in Behaviour._fields)
        scales = np.pad(scales, (0, len(demand) - len(scales))) * item_index.has_sales
        self.vectors = ItemVectors.of(
            Behaviour(vectors, scales, habits), item_index.prices, _content(item_index)
        )
        self._index, self._graph = item_index, graph
        self._floor = _POPULARITY * np.minimum(demand, 1)
        # Takes memory only as its rows are filled.
        self._nearest = np.zeros((len(demand), min(NEAREST, len(demand))), np.int32)
        self.has_nearest = np.zeros(len(demand), bool)

    def scores(self, item: int, others: Ints) -> Floats:
        found, vectors = np.empty((1, len(others)), np.float32), self.vectors
        if (graph := self._graph) and graph.has_sales[item]:
            # What is mostly bought with an item is its complement, however many buyers they share.
            pairs = slice(graph.starts[item], graph.starts[item + 1])
            together = graph.pair_features[pairs, CONFIDENCE] * graph.pair_features[pairs, REVERSE]
            vectors = vectors._replace(scales=vectors.scales.copy())
            vectors.scales[graph.neighbours[pairs]] *= (1 - np.minimum(together, 0.9)) ** _COMPLEMENT_POWER
        similarities(vectors, np.array([item], np.int32), others[None], found)
        return np.asarray(np.maximum(found[0] * self._index.on_sale[others], self._floor[others]))

    def nearest(self, item: int) -> Ints:
        """In or out of stock, and sorted by code. The first call for an item compares it with all others."""
        if not self.has_nearest[item]:
            codes, count = np.arange(len(self._floor), dtype=np.int32), self._nearest.shape[1]
            keys = sort_keys(self.scores(item, codes), codes)
            self._nearest[item] = np.sort(np.argpartition(keys, -count)[-count:])
            self.has_nearest[item] = True
        return np.asarray(self._nearest[item])


def _content(item_index: ItemIndex) -> sp.csr_array:
    """The name and the category have equal say."""
    entries = item_index.entries
    names = [[word for word in words_of(entry.name) if not _is_measure(word)] for entry in entries]
    # Two words often name a kind, and shops write them apart or as one: "cake stand" and "cakestand".
    terms = [dict.fromkeys([*words, *map("".join, pairwise(words))]) for words in names]
    holders = Counter(chain.from_iterable(terms))
    shared = (
        [term for term in own if holders[term] > 1 or term in words]
        for own, words in zip(terms, names, strict=True)
    )
    categories = (sorted(categories_of(entry.category)) for entry in entries)
    both = sp.hstack([term_vectors(shared), term_vectors(categories)], "csr")
    both.data /= np.repeat(np.sqrt(both.power(2).sum(1)), np.diff(both.indptr))
    return both


def _is_measure(word: str) -> bool:
    """Numbers and units tell the pack, not the kind."""
    return word[0].isdigit() or (len(word) < 3 and word.isascii())
