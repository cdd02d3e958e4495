"""Lining up two sequences of baskets that have nothing but their contents and their order."""

from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

RUN = 20
"""So many equal baskets in a row are no coincidence."""
_LOOK_AHEAD = 60
_FEW = 3
_STEP = 2.0**-20

Contents = NDArray[np.uint64]
Test = Callable[[int, int], bool]
"""Of a place in the file and one in the store."""


class Alignment:
    """`partners` has, for each basket of the file, its place among the stored ones, or -1."""

    def __init__(self, partners: NDArray[np.int64], stored_count: int) -> None:
        self.partners = partners
        self._taken = np.zeros(stored_count, bool)
        self._taken[partners[partners >= 0]] = True

    def match_runs(self, given: Contents, stored: Contents) -> None:
        """Pair each run of at least `RUN` equal baskets, in either direction."""
        windows = _windows(given)
        for way in (1, -1):
            places = np.arange(len(stored))[::way]
            theirs = _windows(stored[::way])
            order = np.argsort(theirs, kind="stable")
            first, end = (np.searchsorted(theirs[order], windows, side) for side in ("left", "right"))
            untried: dict[int, int] = {}  # where equal runs abound, each stored one is looked at once
            for mine in np.flatnonzero((end > first) & (self.partners[: len(windows)] < 0)).tolist():
                if self.partners[mine] >= 0 or (self.partners[mine : mine + RUN] >= 0).any():
                    continue
                for candidate in range(untried.get(first[mine], first[mine]), end[mine]):
                    untried[first[mine]] = candidate + 1
                    run = places[order[candidate] :]
                    if not self._taken[run[:RUN]].any():
                        for at, place in zip(range(mine, len(given)), run, strict=False):
                            if given[at] != stored[place] or self.partners[at] >= 0 or self._taken[place]:
                                break
                            self._pair(at, place)
                        break

    def extend_runs(self, given: Contents, stored: Contents, similar: Test) -> None:
        """Follow each run past baskets that were edited, added or removed, while most go on being equal."""
        for start, end in self._gaps():
            for anchor, step in ((start - 1, 1), (end, -1)):
                if not 0 <= anchor < len(given):
                    continue
                way = self._way(anchor, step)
                while pairs := self._next_pairs(anchor, step, way, given, stored, similar):
                    for anchor, place in pairs:
                        self._pair(anchor, place)

    def match_enclosed(self, allowed: Test) -> None:
        """A few baskets that stand where as many stored ones do, between paired ones, are edits of those."""
        for start, end in self._gaps():
            anchor, step = (start - 1, 1) if start else (end, -1)
            if end - start > _FEW or anchor == len(self.partners):
                continue
            mine = range(start, end)[::step]
            inside = start > 0 and end < len(self.partners)
            way = np.sign(self.partners[end] - self.partners[anchor]) if inside else self._way(anchor, step)
            places = self._free_after(self.partners[anchor], way, _FEW + 1)
            if len(places) != len(mine):
                continue
            beyond = places[-1] + way
            closed = (
                beyond == self.partners[end]
                if inside
                else len(mine) == 1 and not 0 <= beyond < len(self._taken)
            )
            if closed and all(map(allowed, mine, places)):
                for at, place in zip(mine, places, strict=True):
                    self._pair(at, place)

    def positions(self, stored: NDArray[np.float64]) -> NDArray[np.float64]:
        """Where new baskets join the stored sequence: beside those that they adjoin in the file, or else NaN.

        A later file then finds its runs whole, also where each export has its newest baskets first.
        """
        positions = np.full(len(self.partners), np.nan)
        for start, end in self._gaps():
            anchor, step = (start - 1, 1) if start else (end, -1)
            if anchor < len(self.partners):
                place, way = self.partners[anchor], self._way(anchor, step)
                room = abs(stored[place + way] - stored[place]) if 0 <= place + way < len(stored) else 1
                offsets = np.arange(1, end - start + 1) * min(_STEP, room / (end - start + 1))
                positions[start:end] = (stored[place] + way * offsets)[::step]
        return positions

    def _next_pairs(
        self, anchor: int, step: int, way: int, given: Contents, stored: Contents, similar: Test
    ) -> list[tuple[int, int]]:
        mine = _while_free(anchor, step, _LOOK_AHEAD, len(given), lambda at: self.partners[at] < 0)
        places = self._free_after(self.partners[anchor], way, _LOOK_AHEAD)
        matcher = SequenceMatcher(None, given[mine].tolist(), stored[places].tolist(), autojunk=False)
        pairs: list[tuple[int, int]] = []
        score = best = accepted = 0
        for kind, a, a_end, b, b_end in matcher.get_opcodes():
            block = list(zip(mine[a:a_end], places[b:b_end], strict=False))
            if kind == "equal":
                pairs += block
                score += len(block)
                # Where either side ends there can be no more evidence, so less will do.
                ends = a_end == len(mine) < _LOOK_AHEAD or b_end == len(places) < _LOOK_AHEAD
                if score + 2 * ends > best:
                    best, accepted = score, len(pairs)
            else:
                pairs += (pair for pair in block if a_end - a == b_end - b or similar(*pair))
                score -= 2 * max(a_end - a, b_end - b)
        if not accepted and min(len(mine), len(places)) == 1 and similar(mine[0], places[0]):
            return [(mine[0], places[0])]
        return pairs[:accepted]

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

    def _free_after(self, place: int, way: int, most: int) -> list[int]:
        return _while_free(place, way, most, len(self._taken), lambda at: not self._taken[at])

    def _pair(self, at: int, place: int) -> None:
        self.partners[at], self._taken[place] = place, True


def _while_free(after: int, step: int, most: int, length: int, is_free: Callable[[int], bool]) -> list[int]:
    ahead = range(after + step, after + step * (most + 1), step)
    return list(takewhile(lambda at: 0 <= at < length and is_free(at), ahead))


def _windows(contents: Contents) -> Contents:
    """A hash of each `RUN` baskets in a row."""
    hashes = np.zeros(max(len(contents) - RUN + 1, 0), np.uint64)
    for offset in range(RUN):
        hashes = hashes * np.uint64(0x9E3779B97F4A7C15) + contents[offset : offset + len(hashes)]
    return hashes
