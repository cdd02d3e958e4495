"""The shop's clock, on which time passes only while orders are recorded.

Nobody can be seen to buy during a gap in the records, so the gap says nothing about any shopper. Training and
serving both count days on this clock.
"""

from typing import NamedTuple, Self

import numpy as np

from app.core.arrays import Floats, Ints

COUNTED_A_DAY = 200
"""A day's orders are counted up to this many, so that the database can count them quickly."""
_MAX_PAUSE_DAYS, _MAX_PAUSE_OVER_USUAL = 7, 4
_MIN_TRADE = 1 / 20
"""Below this share of the usual orders the clock slows down, so a trickle of test orders barely moves it."""


class Clock(NamedTuple):
    edges: Floats = np.zeros(1)  # days since 1970: where each gap starts and ends
    skipped: Floats = np.zeros(1)  # the days that have been left out by each edge
    opening: float = -np.inf  # the time of the first record

    @classmethod
    def of(cls, days: Floats) -> Self:
        """From the times of a shop's transactions, oldest first."""
        days = days[np.isfinite(days)]
        _, firsts, counts = np.unique(np.floor(days), return_index=True, return_counts=True)
        return cls.of_days(days[firsts], days[firsts + counts - 1], counts)

    @classmethod
    def of_days(cls, firsts: Floats, lasts: Floats, counts: Ints) -> Self:
        """From each day that has transactions: the times of its first and last, and their number."""
        if len(firsts) < 2:
            return cls()
        pauses = firsts[1:] - lasts[:-1]
        steps = np.diff(np.floor(firsts))
        orders = np.minimum(counts[1:], COUNTED_A_DAY)
        # Each order accounts for a few times the usual wait for one.
        accounted_for = orders * np.quantile(steps / orders, 0.5, method="lower") / _MIN_TRADE
        usual = np.quantile(steps, 0.75, method="lower")
        is_gap = steps > max(_MAX_PAUSE_DAYS, _MAX_PAUSE_OVER_USUAL * usual)
        skips = pauses - np.minimum(np.where(is_gap, usual, pauses), accounted_for)
        gaps = np.flatnonzero(skips > 0)
        if not len(gaps):
            return cls(opening=float(firsts[0]))
        edges = np.column_stack([lasts[gaps], firsts[gaps + 1]]).ravel()
        skipped = np.repeat(np.append(0, np.cumsum(skips[gaps])), 2)[1:-1]
        return cls(edges, skipped, float(firsts[0]))

    def at(self, days: Floats | float) -> Floats:
        """These days without the gaps before them. Past the newest record every day counts."""
        return np.asarray(days - np.interp(days, self.edges, self.skipped))


NO_GAPS = Clock()
