"""Shoppers' newest transactions, for many requests in one bounded, indexed query."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np
import orjson
from sqlalchemy import func, select, text

from app import limits
from app.arrays import offsets
from app.ledger import Histories, Ledger
from app.store.database import Database, among, is_sqlite
from app.store.schema import transactions
from app.times import UNDATED, as_days

_COLUMNS = "time_us, arrival, spend, returned, units, purchase"
_NEWEST = f"AND NOT cancelled ORDER BY time_us DESC, arrival DESC LIMIT {limits.HISTORY}"
# The clock comes as the first row, so that it is never older than the histories beside it.
_WITH_CLOCK = f"""
    UNION ALL SELECT -1, coalesce(max(time_us), {UNDATED}), 0, 0, 0, 0, '[]' FROM transactions
    ORDER BY 1, 2, 3"""
_SQLITE = text(f"""
    SELECT wanted.key, {_COLUMNS} FROM json_each(:wanted) AS wanted
    CROSS JOIN transactions ON transactions.rowid IN (
        SELECT rowid FROM transactions
        WHERE shopper_id = json_extract(wanted.value, '$[0]')
        AND time_us <= json_extract(wanted.value, '$[1]') {_NEWEST}) {_WITH_CLOCK}""")
_POSTGRES = text(f"""
    SELECT wanted.position - 1, {_COLUMNS}
    FROM unnest(CAST(:shoppers AS text[]), CAST(:untils AS bigint[]))
        WITH ORDINALITY AS wanted (shopper_id, until_us, position),
    LATERAL (
        SELECT {_COLUMNS} FROM transactions
        WHERE shopper_id = wanted.shopper_id AND time_us <= wanted.until_us {_NEWEST}
    ) AS newest {_WITH_CLOCK}""")


class Recalled(NamedTuple):
    histories: Histories
    clock_us: int


def read_histories(
    database: Database, shoppers: Sequence[str], untils_us: Sequence[int], code: Mapping[str, int]
) -> Recalled:
    """Each shopper's history up to their own moment, with items in the codes of `code`."""
    with database.read() as connection:
        if is_sqlite(connection):
            wanted = json.dumps(list(zip(shoppers, untils_us, strict=True)))
            result = connection.execute(_SQLITE, {"wanted": wanted})
        else:
            result = connection.execute(_POSTGRES, {"shoppers": list(shoppers), "untils": list(untils_us)})
        columns = list(zip(*result.all(), strict=True))
    position, time_us, _, spend, returned, units, purchase = (column[1:] for column in columns)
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
    bounds = offsets(np.bincount(ledger.shopper, minlength=len(shoppers)))
    return Recalled(Histories(ledger, bounds), columns[1][0])


def known_shoppers(database: Database, among_these: Iterable[str] | None = None) -> list[str]:
    """Those with any stored transaction, sorted."""
    shopper = transactions.c.shopper_id
    with database.read() as connection:
        wanted = shopper.is_not(None) if among_these is None else among(connection, shopper, among_these)
        return list(connection.scalars(select(shopper).where(wanted).distinct().order_by(shopper)))


def read_clock(database: Database) -> int:
    with database.read() as connection:
        return int(
            connection.execute(select(func.coalesce(func.max(transactions.c.time_us), UNDATED))).scalar_one()
        )
