"""Lining up two sequences of baskets that have nothing but their contents and their order."""

from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

RUN = 20
"""So many equal baskets in a row are no coincidence."""
_SEED = 6
_LOOK_AHEAD = 64
_FEW = 3
_STEP = 2.0**-20

Contents = NDArray[np.uint64]
Test = Callable[[int, int], bool]
"""Of a place in the file and one in the database."""


class Alignment:
    """`partners` has, for each basket of the file, its place among the stored ones, or -1."""

    def __init__(self, given: Contents, stored: Contents, partners: NDArray[np.int64]) -> None:
        self._given, self._stored, self.partners = given, stored, partners
        self._taken = np.zeros(len(stored), bool)
        self._taken[partners[partners >= 0]] = True

    def match_runs(self) -> None:
        """Pair each run of at least `RUN` equal baskets, in either direction."""
        for indices, order, first, end in _equal_windows(self._given, self._stored, RUN):
            untried: dict[int, int] = {}  # where equal runs abound, each stored one is looked at once
            for mine in np.flatnonzero((end > first) & (self.partners[: len(first)] < 0)).tolist():
                if self.partners[mine] >= 0 or (self.partners[mine : mine + RUN] >= 0).any():
                    continue
                for candidate in range(untried.get(first[mine], first[mine]), end[mine]):
                    untried[first[mine]] = candidate + 1
                    run = indices[order[candidate] :]
                    if not self._taken[run[:RUN]].any():
                        self._pair_while_equal(mine, run)
                        break

    def match_edited_runs(self) -> None:
        """Where edits leave no run whole, three quarters of a longer stretch are no coincidence either."""
        for indices, order, first, end in _equal_windows(self._given, self._stored, _SEED):
            for mine in np.flatnonzero((end - first == 1) & (self.partners[: len(first)] < 0)).tolist():
                if self.partners[mine] < 0:
                    run = indices[order[first[mine]] :][: min(_LOOK_AHEAD, len(self._given) - mine)]
                    equal = self._given[mine : mine + len(run)] == self._stored[run]
                    if np.count_nonzero(equal) >= _LOOK_AHEAD * 3 / 4:
                        self._pair_while_equal(mine, run)

    def extend_runs(self, allowed: Test, similar: Test) -> None:
        """Follow each run past baskets that were edited, added or removed, while most go on being equal."""
        for start, end in self._gaps():
            for anchor, step in ((start - 1, 1), (end, -1)):
                if not 0 <= anchor < len(self._given):
                    continue
                way = self._way(anchor, step)
                while pairs := self._next_pairs(anchor, step, way, allowed, similar):
                    for anchor, index in pairs:
                        self._pair(anchor, index)

    def match_enclosed(self, allowed: Test) -> None:
        """Baskets that stand where as many stored ones do, between paired ones, are edits of those.

        They must be few, or half of them equal.
        """
        for start, end in self._gaps():
            mine, indices = self._enclosed(start, end)
            unequal = np.count_nonzero(self._given[mine] != self._stored[indices])
            if unequal <= max(_FEW, len(mine) / 2) and all(map(allowed, mine, indices)):
                for at, index in zip(mine, indices, strict=True):
                    self._pair(at, index)

    def positions(self, stored: NDArray[np.float64]) -> NDArray[np.float64]:
        """Where new baskets join the stored sequence: beside those that they adjoin in the file, or else NaN.

        A later file then finds its runs whole, also where each export has its newest baskets first.
        """
        positions = np.full(len(self.partners), np.nan)
        for start, end in self._gaps():
            anchor, step = (start - 1, 1) if start else (end, -1)
            if anchor < len(self.partners):
                index = self.partners[anchor]
                way = self._way(anchor, step)
                room = abs(stored[index + way] - stored[index]) if 0 <= index + way < len(stored) else 1
                offsets = np.arange(1, end - start + 1) * min(_STEP, room / (end - start + 1))
                positions[start:end] = (stored[index] + way * offsets)[::step]
        return positions

    def _next_pairs(
        self, anchor: int, step: int, way: int, allowed: Test, similar: Test
    ) -> list[tuple[int, int]]:
        mine = _while_free(anchor, step, _LOOK_AHEAD, len(self._given), lambda at: self.partners[at] < 0)
        indices = self._free_after(self.partners[anchor], way, _LOOK_AHEAD)
        matcher = SequenceMatcher(
            None, self._given[mine].tolist(), self._stored[indices].tolist(), autojunk=False
        )
        pairs: list[tuple[int, int]] = []
        score = best = accepted = 0
        for kind, a, a_end, b, b_end in matcher.get_opcodes():
            block = list(zip(mine[a:a_end], indices[b:b_end], strict=False))
            if kind == "equal":
                pairs += block
                score += len(block)
                # Where either side ends there can be no more evidence, so less will do.
                ends = a_end == len(mine) < _LOOK_AHEAD or b_end == len(indices) < _LOOK_AHEAD
                if score + 2 * ends > best:
                    best, accepted = score, len(pairs)
            else:
                pairs += (pair for pair in block if (allowed if a_end - a == b_end - b else similar)(*pair))
                score -= 2 * max(a_end - a, b_end - b)
        if not accepted and min(len(mine), len(indices)) == 1 and similar(mine[0], indices[0]):
            return [(mine[0], indices[0])]
        return pairs[:accepted]

    def _enclosed(self, start: int, end: int) -> tuple[list[int], list[int]]:
        """A gap's baskets and the stored ones in their place, or none. So too for one at the end of both."""
        if start > 0 and end < len(self.partners):
            before = self.partners[start - 1]
            after = self.partners[end]
            if abs(after - before) - 1 == end - start:
                indices = self._free_after(before, np.sign(after - before), end - start)
                if len(indices) == end - start:
                    return list(range(start, end)), indices
        elif end - start == 1 < len(self.partners):
            anchor, step = (start - 1, 1) if start else (end, -1)
            way = self._way(anchor, step)
            index = self.partners[anchor] + way
            is_last = index == (len(self._taken) - 1 if way > 0 else 0) and not self._taken[index]
            if is_last and np.count_nonzero(self.partners[anchor::-step][:_FEW] >= 0) == _FEW:
                return [start], [index]
        return [], []

    def _gaps(self) -> Iterator[tuple[int, int]]:
        """The start and end of each stretch of the file that has no partners."""
        edges = np.flatnonzero(np.diff(self.partners < 0, prepend=False, append=False)).tolist()
        return zip(edges[::2], edges[1::2], strict=True)

    def _way(self, anchor: int, step: int) -> int:
        """Whether the stored sequence runs up or down as the file goes on from `anchor` by `step`."""
        for behind in range(anchor - step, anchor - step * (_FEW + 2), -step):
            if 0 <= behind < len(self.partners) and self.partners[behind] >= 0:
                return int(np.sign(self.partners[anchor] - self.partners[behind]))
        return step

    def _free_after(self, index: int, way: int, most: int) -> list[int]:
        return _while_free(index, way, most, len(self._taken), lambda at: not self._taken[at])

    def _pair_while_equal(self, start: int, indices: NDArray[np.int64]) -> None:
        for at, index in zip(range(start, len(self._given)), indices, strict=False):
            if self._given[at] != self._stored[index] or self.partners[at] >= 0 or self._taken[index]:
                return
            self._pair(at, index)

    def _pair(self, at: int, index: int) -> None:
        self.partners[at], self._taken[index] = index, True


def _while_free(after: int, step: int, most: int, length: int, is_free: Callable[[int], bool]) -> list[int]:
    ahead = range(after + step, after + step * (most + 1), step)
    return list(takewhile(lambda at: 0 <= at < length and is_free(at), ahead))


def _equal_windows(given: Contents, stored: Contents, length: int) -> Iterator[tuple[NDArray[np.int64], ...]]:
    """For each direction: the stored `indices` in it, and where each window of the file stands among them.

    Those that equal the file's nth start at `places[order[first[n] : end[n]]]`.
    """
    windows = _windows(given, length)
    for way in (1, -1):
        theirs = _windows(stored[::way], length)
        order = np.argsort(theirs, kind="stable")
        first, end = (np.searchsorted(theirs[order], windows, side) for side in ("left", "right"))
        yield np.arange(len(stored))[::way], order, first, end


def _windows(contents: Contents, length: int) -> Contents:
    """A hash of each so many baskets in a row."""
    hashes = np.zeros(max(len(contents) - length + 1, 0), np.uint64)
    for offset in range(length):
        hashes = hashes * np.uint64(0x9E3779B97F4A7C15) + contents[offset : offset + len(hashes)]
    return hashes
