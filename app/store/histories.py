"""Shoppers' newest transactions, for many requests in one bounded, indexed query."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np
import orjson
from sqlalchemy import func, select, text

from app import limits
from app.arrays import Ints, offsets
from app.buyers import FEWEST_CATCH_ALL_ORDERS, is_catch_all
from app.clock import Clock
from app.ledger import Histories, Ledger
from app.store.clock import read_clock
from app.store.database import Database, among, is_sqlite
from app.store.returned import returned_in_full
from app.store.schema import transactions
from app.times import DAY_US, UNDATED, as_days

_COLUMNS = "time_us, arrival, spend, returned, units, purchase"
_NEWEST = f"AND NOT cancelled ORDER BY time_us DESC, arrival DESC LIMIT {limits.HISTORY}"
# A quantity of zero is what an import leaves of a line that was refunded.
_IF_RETURNS = """CASE WHEN :returns
    AND ({0}(lines, '"quantity"\\:-') > 0 OR {0}(lines, '"quantity"\\:0.0,') > 0) THEN lines END"""
# The state of the store comes as the first row, so that it is never older than the histories beside it.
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


class Recalled(NamedTuple):
    histories: Histories
    newest_us: int  # of the whole shop's transactions
    clock: Clock
    returned: dict[
        int, Ints
    ]  # what each shopper has returned in full, by their position, if it was asked for


def read_histories(
    database: Database,
    shoppers: Sequence[str],
    untils_us: Sequence[int],
    code: Mapping[str, int],
    *,
    returns: bool = False,
) -> Recalled:
    """Each shopper's history up to their own moment, with items in the codes of `code`."""
    with database.read() as connection:
        if is_sqlite(connection):
            wanted = json.dumps(list(zip(shoppers, untils_us, strict=True)))
            result = connection.execute(_SQLITE, {"wanted": wanted, "returns": returns})
        else:
            arguments = {"shoppers": list(shoppers), "untils": list(untils_us), "returns": returns}
            result = connection.execute(_POSTGRES, arguments)
        columns = list(zip(*result.all(), strict=True))
        position, time_us, arrival, spend, returned, units, purchase, with_returns = (
            column[1:] for column in columns
        )
        baskets = orjson.loads(f"[{','.join(purchase)}]")
        ledger = Ledger(
            day=as_days(np.array(time_us, np.int64)),
            shopper=np.array(position, np.int32),
            store=np.full(len(position), -1, np.int32),
            spend=np.array(spend, np.float64),
            returned=np.array(returned, np.float64),
            units=np.array(units, np.float64),
            starts=offsets(list(map(len, baskets))),
            items=np.fromiter(map(code.get, chain.from_iterable(baskets), repeat(-1)), np.int32),
        )
        histories = Histories(ledger, offsets(np.bincount(ledger.shopper, minlength=len(shoppers))))
        given_back = {}
        if any(with_returns):
            keys = list(zip(time_us, arrival, strict=True))
            given_back = returned_in_full(connection, shoppers, histories, keys, with_returns, code)
    newest_us, changes = columns[1][0], columns[2][0]
    return Recalled(histories, newest_us, read_clock(database, newest_us, changes), given_back)


def known_shoppers(database: Database, among_these: Iterable[str] | None = None) -> list[str]:
    """Those with any stored transaction, sorted."""
    shopper = transactions.c.shopper_id
    with database.read() as connection:
        wanted = shopper.is_not(None) if among_these is None else among(connection, shopper, among_these)
        return list(connection.scalars(select(shopper).where(wanted).distinct().order_by(shopper)))


def catch_all_shoppers(database: Database) -> set[str]:
    t = transactions.c
    day = t.time_us // DAY_US
    figures = (func.count(), func.count(day.distinct()), func.max(day) - func.min(day) + 1)
    busy = (
        select(t.shopper_id, *figures)
        .where(t.shopper_id.is_not(None), t.time_us > UNDATED)
        .group_by(t.shopper_id)
        .having(func.count() >= FEWEST_CATCH_ALL_ORDERS)
    )
    with database.read() as connection:
        return {shopper for shopper, *counts in connection.execute(busy) if is_catch_all(*counts)}
