"""Which items resemble each other, going by what the catalogue says and not by sales."""

import re
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
import scipy.sparse as sp

from app.baskets.recommender.top_k import keep_highest, sort_key
from app.core.arrays import Floats, Ints, chunks, offsets
from app.core.catalogue import Item
from app.core.jit import jit_no_alloc

MAX_ITEMS_PER_TERM = 64
"""A term leads to this many items at most, the best sellers, so the work stays linear in the catalogue."""
_WORDS = 32
_BLOCK = 4_096
_WORD = re.compile(r"\w+")


def words_of(name: str | None) -> list[str]:
    return list(dict.fromkeys(_WORD.findall((name or "").casefold())[:_WORDS]))


def terms_of(entry: Item) -> list[Hashable]:
    """The words of the name, and the category and the group, each as a whole."""
    wholes = [(kind, text) for kind, text in (("category", entry.category), ("group", entry.group)) if text]
    return [*words_of(entry.name), *wholes]


def most_similar(vectors: sp.csr_array, asking: Ints, offered: Ints, count: int) -> tuple[Ints, Floats]:
    """For each asking item, the `count` nearest offered ones and their cosines, padded with zeros.

    `offered` lists the best sellers first.
    """
    holders = vectors[offered].T.tocsr()
    sizes = np.diff(holders.indptr)
    holders.data[np.arange(holders.nnz) - np.repeat(holders.indptr[:-1], sizes) >= MAX_ITEMS_PER_TERM] = 0
    holders.eliminate_zeros()
    nearest = np.zeros((len(asking), count), np.int32)
    cosines = np.zeros((len(asking), count), np.float32)
    for block in chunks(len(asking), _BLOCK):
        found = vectors[asking[block]] @ holders
        found.sort_indices()  # so that the better seller wins a tie
        starts = found.indptr.astype(np.int64)
        slots = found.indices.astype(np.int32)
        keys = np.empty(len(offered), np.int64)
        _best_of_rows(starts, slots, found.data, keys, nearest[block], cosines[block])
    return offered[nearest].astype(np.int32), cosines


def term_vectors(terms: Iterable[Sequence[Hashable]]) -> sp.csr_array:
    """A TF-IDF row of length one for each item's distinct terms."""
    codes: dict[Hashable, int] = {}
    rows = [[codes.setdefault(term, len(codes)) for term in row] for row in terms]
    sizes = [len(row) for row in rows]
    columns = np.array([code for row in rows for code in row], np.int32)
    weights = np.log1p(len(rows) / np.bincount(columns))[columns]
    owners = np.repeat(np.arange(len(rows)), sizes)
    weights /= np.sqrt(np.bincount(owners, weights**2))[owners]
    return sp.csr_array((weights.astype(np.float32), columns, offsets(sizes)), (len(rows), len(codes)))


@jit_no_alloc
def _best_of_rows(starts: Ints, columns: Ints, values: Floats, keys: Ints, best: Ints, kept: Floats) -> None:
    for row in range(len(best)):
        start = starts[row]
        size = starts[row + 1] - starts[row]
        for slot in range(size):
            keys[slot] = sort_key(values[start + slot], slot)
        for rank in range(keep_highest(keys, size, best.shape[1])):
            best[row, rank] = columns[start + keys[rank]]
            kept[row, rank] = values[start + keys[rank]]
