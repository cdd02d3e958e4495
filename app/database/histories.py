"""Shoppers' newest transactions, for many requests in one bounded, indexed query."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np
import orjson
from sqlalchemy import func, select, text

from app.core import limits
from app.core.arrays import Ints, offsets
from app.core.baskets import Baskets, Histories
from app.core.buyers import MIN_CATCH_ALL_ORDERS, is_catch_all
from app.core.clock import Clock
from app.core.times import DAY_US, UNDATED, as_days
from app.database.clock import read_clock
from app.database.connection import Database, is_in, is_sqlite
from app.database.returned_items import returned_in_full
from app.database.schema import transactions

_COLUMNS = "time_us, arrival, spend, returned, units, purchase"
_NEWEST = f"AND NOT cancelled ORDER BY time_us DESC, arrival DESC LIMIT {limits.HISTORY}"
# A quantity of zero is what an import leaves of a line that was refunded.
_IF_RETURNS = """CASE WHEN :returns
    AND ({0}(lines, '"quantity"\\:-') > 0 OR {0}(lines, '"quantity"\\:0.0,') > 0) THEN lines END"""
# The state of the database comes as the first row, so that it is never older than the histories beside it.
_WITH_STATE = f"""
    UNION ALL SELECT -1, coalesce(max(time_us), {UNDATED}),
        (SELECT value FROM counters WHERE name = 'transactions'), 0, 0, 0, '[]', NULL
    FROM transactions ORDER BY 1, 2, 3"""
_SQLITE = text(f"""
    SELECT wanted.key, {_COLUMNS}, {_IF_RETURNS.format("instr")} FROM json_each(:wanted) AS wanted
    CROSS JOIN transactions ON transactions.rowid IN (
        SELECT rowid FROM transactions
        WHERE shopper_id = json_extract(wanted.value, '$[0]')
        AND time_us <= json_extract(wanted.value, '$[1]') {_NEWEST}) {_WITH_STATE}""")
_POSTGRES = text(f"""
    SELECT wanted.position - 1, newest.*
    FROM unnest(CAST(:shoppers AS text[]), CAST(:untils AS bigint[]))
        WITH ORDINALITY AS wanted (shopper_id, until_us, position),
    LATERAL (
        SELECT {_COLUMNS}, {_IF_RETURNS.format("strpos")} FROM transactions
        WHERE shopper_id = wanted.shopper_id AND time_us <= wanted.until_us {_NEWEST}
    ) AS newest {_WITH_STATE}""")


class StoredHistories(NamedTuple):
    histories: Histories
    newest_us: int  # of the whole shop's transactions
    clock: Clock
    returned: dict[int, Ints]  # by a shopper's position, what they returned in full, if it was asked for


def read_histories(
    database: Database,
    shoppers: Sequence[str],
    untils_us: Sequence[int],
    code: Mapping[str, int],
    *,
    returns: bool = False,
) -> StoredHistories:
    """Each shopper's history up to their own moment, with items in the codes of `code`."""
    with database.read() as connection:
        if is_sqlite(connection):
            wanted = json.dumps(list(zip(shoppers, untils_us, strict=True)))
            result = connection.execute(_SQLITE, {"wanted": wanted, "returns": returns})
        else:
            arguments = {"shoppers": list(shoppers), "untils": list(untils_us), "returns": returns}
            result = connection.execute(_POSTGRES, arguments)
        columns = list(zip(*result.all(), strict=True))
        position, time_us, arrival, spend, returned, units, purchase, with_returns = (c[1:] for c in columns)
        purchased = orjson.loads(f"[{','.join(purchase)}]")
        baskets = Baskets(
            day=as_days(np.array(time_us, np.int64)),
            shopper=np.array(position, np.int32),
            store=np.full(len(position), -1, np.int32),
            spend=np.array(spend, np.float64),
            returned=np.array(returned, np.float64),
            units=np.array(units, np.float64),
            starts=offsets(list(map(len, purchased))),
            items=np.fromiter(map(code.get, chain.from_iterable(purchased), repeat(-1)), np.int32),
        )
        histories = Histories(baskets, offsets(np.bincount(baskets.shopper, minlength=len(shoppers))))
        given_back = {}
        if any(with_returns):
            keys = list(zip(time_us, arrival, strict=True))
            given_back = returned_in_full(connection, shoppers, histories, keys, with_returns, code)
    newest_us = columns[1][0]
    changes = columns[2][0]
    return StoredHistories(histories, newest_us, read_clock(database, newest_us, changes), given_back)


def known_shoppers(database: Database, wanted_ids: Iterable[str] | None = None) -> list[str]:
    """Those with any stored transaction, sorted."""
    shopper = transactions.c.shopper_id
    with database.read() as connection:
        wanted = shopper.is_not(None) if wanted_ids is None else is_in(connection, shopper, wanted_ids)
        return list(connection.scalars(select(shopper).where(wanted).distinct().order_by(shopper)))


def catch_all_shoppers(database: Database) -> set[str]:
    t = transactions.c
    day = t.time_us // DAY_US
    figures = (func.count(), func.count(day.distinct()), func.max(day) - func.min(day) + 1)
    busy = (
        select(t.shopper_id, *figures)
        .where(t.shopper_id.is_not(None), t.time_us > UNDATED)
        .group_by(t.shopper_id)
        .having(func.count() >= MIN_CATCH_ALL_ORDERS)
    )
    return {shopper for shopper, *counts in database.fetch(busy) if is_catch_all(*counts)}
