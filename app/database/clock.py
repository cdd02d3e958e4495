"""The shop's clock, from the stored transactions."""

import time
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from sqlalchemy import func, select, text

from app.core.clock import COUNTED_A_DAY, Clock
from app.core.times import DAY_US, UNDATED, as_days
from app.database.connection import Database
from app.database.schema import transactions

_MIDNIGHT = f"first_us - (first_us % {DAY_US} + {DAY_US}) % {DAY_US} + {DAY_US}"
# It hops along the index from one day to the next, so its cost follows the days and not the orders.
_DAYS = text(f"""
    WITH RECURSIVE days (first_us) AS (
        SELECT min(time_us) FROM transactions WHERE time_us > {UNDATED}
        UNION ALL
        SELECT (SELECT min(time_us) FROM transactions WHERE time_us >= {_MIDNIGHT})
        FROM days WHERE first_us IS NOT NULL)
    SELECT
        first_us,
        (SELECT max(time_us) FROM transactions WHERE time_us < {_MIDNIGHT}),
        (SELECT count(*) FROM (
            SELECT 1 FROM transactions WHERE time_us >= first_us AND time_us < {_MIDNIGHT}
            ORDER BY time_us LIMIT {COUNTED_A_DAY}) AS counted)
    FROM days WHERE first_us IS NOT NULL ORDER BY first_us""")
_KEPT_SECONDS = 1


class _CachedClock(NamedTuple):
    clock: Clock
    newest_day: int
    changes: int
    when: float


_cache = WeakKeyDictionary[Database, _CachedClock]()


def read_clock(database: Database, newest_us: int, changes: int) -> Clock:
    """Takes the time of the newest transaction and the counter of changes, as just read.

    While orders keep coming the days are counted once a second, and at once when another day is the newest.
    """
    last, newest_day, now = _cache.get(database), newest_us // DAY_US, time.monotonic()
    is_fresh = last and (last.changes == changes or now < last.when + _KEPT_SECONDS)
    if last and is_fresh and last.newest_day == newest_day:
        return last.clock
    firsts, lasts, counts = np.array(database.fetch(_DAYS), np.int64).reshape(-1, 3).T
    clock = Clock.of_days(as_days(firsts), as_days(lasts), counts)
    _cache[database] = _CachedClock(clock, newest_day, changes, now)
    return clock


def read_newest_time(database: Database) -> int:
    return int(database.fetch(select(func.coalesce(func.max(transactions.c.time_us), UNDATED)))[0][0])
