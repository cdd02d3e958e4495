"""Which transaction a platform's order is, and which of its orders may not be stored again."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import polars as pl
import sqlalchemy as sa
from sqlalchemy import Connection, delete, func, select
from sqlalchemy.dialects.postgresql import ARRAY

from app.core.times import FOREVER
from app.database.connection import AnyRow, Database, database_time, is_in, is_sqlite, upsert
from app.database.digests import digester, mark, marked
from app.database.frames import read_frame
from app.database.schema import early_refunds, erasures, platform_orders, transactions

_ID = pl.col("transaction_id")
_IDS = ("transaction_id", "order_id", "number")
_o = platform_orders.c

Order = tuple[str, str | None, str | None]
"""A platform, and an order's id and number there."""


class PlatformIds(NamedTuple):
    platform: str
    orders: pl.DataFrame
    """As `identify` gives them."""
    columns: Mapping[str, str] = {}
    """From an export: the rows of `export_columns`."""
    customer_id: str | None = None
    email: str | None = None
    """From a webhook: both ids of its order's shopper."""
    signed: bool = False


def identify(
    database: Database, platform: str, orders: pl.DataFrame, *, signed: bool
) -> tuple[pl.DataFrame, dict[str, str]]:
    """The orders under their stored ids, with `signed` where a webhook has brought one; and the ids changed.

    One source may go by orders' ids and another by their numbers, and one order's id may be another's number.
    """
    with database.read() as connection:
        query = select(*_o[*_IDS, "signed"]).where(_o.platform == platform)
        lookups = (is_in(connection, _o[name], orders[name]) for name in ("transaction_id", "order_id"))
        wanted = list(lookups) if signed else [_o.signed]
        known = pl.concat(read_frame(connection, query.where(one)) for one in wanted).unique("order_id")

    def match(name: str, among: pl.DataFrame) -> pl.Expr:
        among = among.drop_nulls(name).unique(name, keep="none")
        return pl.col(name).replace_strict(
            among[name], among["transaction_id"], default=None, return_dtype=pl.String
        )

    by_id = match("order_id", known)
    by_number = match("number", known.clear() if signed else known)
    stored = pl.coalesce(by_id, pl.when(~by_number.is_in(by_id.drop_nulls().implode())).then(by_number))
    taken = _ID.is_in(known.filter("signed")["transaction_id"].implode())
    found = orders.with_columns(
        given=_ID,
        transaction_id=pl.coalesce(stored, pl.when(taken).then(f"{platform}-" + _ID), _ID),
        signed=stored.is_not_null() | signed,
    )
    return found.drop("given"), dict(found.filter(pl.col("given") != _ID).select("given", _ID).rows())


def record(connection: Connection, ids: PlatformIds) -> None:
    """Keep the ids of those that are stored. An export never overwrites what is known."""
    orders = ids.orders.drop_nulls("order_id").select(_IDS)
    given: list[sa.ColumnElement[str]]
    if is_sqlite(connection):
        listed = func.json_each(json.dumps(orders.rows())).table_valued("value")
        given = [func.json_extract(listed.c.value, f"$[{index}]") for index in range(len(_IDS))]
    else:
        arrays = (sa.literal(column.to_list(), ARRAY(sa.Text)) for column in orders)
        given = list(func.unnest(*arrays).table_valued(*_IDS).render_derived().c)
    rows = select(
        *given, sa.literal(ids.platform), sa.literal(ids.customer_id, sa.Text), sa.literal(ids.signed)
    )
    statement = upsert(connection, platform_orders).from_select(
        [*_IDS, "platform", "customer_id", "signed"],
        rows.where(sa.exists().where(transactions.c.transaction_id == given[0])).order_by(given[1]),
    )
    new = statement.excluded
    fields = {
        "number": new.number,
        "customer_id": func.coalesce(_o.customer_id, new.customer_id),  # as the stored shopper is kept
        "signed": True,
    }
    connection.execute(
        statement.on_conflict_do_update(index_elements=["platform", "order_id"], set_=fields)
        if ids.signed
        else statement.on_conflict_do_nothing()
    )


def locate(
    connection: Connection, platform: str, order_id: str, number: str | None = None
) -> tuple[str | None, str | None]:
    """An order's transaction and number. A guessed `number` counts while all known ones equal their ids."""
    known = select(_o.transaction_id, _o.number).where(_o.platform == platform)
    if found := connection.execute(known.where(_o.order_id == order_id)).first():
        return found.transaction_id, found.number
    if number is None or connection.execute(known.where(_o.number != _o.order_id).limit(1)).first():
        return None, None
    return number, number


def find_transactions(
    database: Database, platform: str, order_ids: Collection[str], customer_id: str | None = None
) -> Sequence[AnyRow]:
    """The `transaction_id`, `shopper_id` and `customer_id` of these orders and of this customer's."""
    with database.read() as connection:
        query = select(*transactions.c["transaction_id", "shopper_id"], _o.customer_id).where(
            _o.platform == platform, _o.transaction_id == transactions.c.transaction_id
        )
        wanted = [is_in(connection, _o.order_id, order_ids)]
        wanted += [_o.customer_id == customer_id] if customer_id else []
        return [row for condition in wanted for row in connection.execute(query.where(condition))]


def forget_orders(connection: Connection, transaction_ids: Collection[str], *, for_good: bool) -> None:
    """For transactions that have been deleted. If that was `for_good`, they are barred as well."""
    theirs = delete(platform_orders).where(is_in(connection, _o.transaction_id, transaction_ids))
    orders = connection.execute(theirs.returning(_o.platform, _o.order_id, _o.number)).all()
    if for_good:
        bar(connection, [(row.platform, row.order_id, row.number) for row in orders], for_good=True)


def forget_missing_orders(connection: Connection) -> None:
    stored = sa.exists().where(transactions.c.transaction_id == _o.transaction_id)
    connection.execute(delete(platform_orders).where(~stored))


def bar(connection: Connection, orders: Collection[Order], *, for_good: bool) -> None:
    """Keep orders from being stored. Unless it is `for_good`, their platform may restore them."""
    until_us = FOREVER if for_good else database_time(connection)
    mark(connection, dict.fromkeys(_digests(digester(connection), orders), until_us))
    for platform in {platform for platform, _, _ in orders}:
        ids = (order_id for owner, order_id, _ in orders if owner == platform and order_id)
        theirs = is_in(connection, early_refunds.c.order_id, ids)
        connection.execute(delete(early_refunds).where(early_refunds.c.platform == platform, theirs))


def bar_for_good(database: Database, platform: str, order_ids: Iterable[str]) -> None:
    with database.write() as connection:
        bar(connection, [(platform, order_id, None) for order_id in order_ids], for_good=True)


def lift_bar(database: Database, order: Order) -> None:
    with database.write() as connection:
        its = is_in(connection, erasures.c.digest, _digests(digester(connection), [order]))
        connection.execute(delete(erasures).where(its, erasures.c.until_us < FOREVER))


def is_barred(connection: Connection, order: Order) -> bool:
    return bool(marked(connection, _digests(digester(connection), [order])))


def barred(connection: Connection, ids: PlatformIds, transaction_ids: pl.Series) -> list[str]:
    """Those of the transactions that are barred. A number decides only where there is no id."""
    if not connection.execute(select(erasures).limit(1)).first():
        return []
    digest = digester(connection)
    orders = ids.orders.filter(_ID.is_in(transaction_ids.implode())).select(_IDS)
    candidates = {
        _digests(digest, [(ids.platform, order_id, number)])[0]: transaction_id
        for transaction_id, order_id, number in orders.rows()
    }
    return [candidates[key] for key in marked(connection, candidates)]


def _digests(digest: Callable[..., str], orders: Iterable[Order]) -> list[str]:
    return [
        digest(platform, kind, text)
        for platform, order_id, number in orders
        for kind, text in (("id", order_id), ("number", number))
        if text is not None
    ]
