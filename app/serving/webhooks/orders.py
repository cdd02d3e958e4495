"""Applying a platform's events about orders: changes, refunds and erasures."""

from contextlib import suppress
from dataclasses import replace

import polars as pl

from app.core.errors import BadInput
from app.core.products import Cells
from app.database import early_refunds, platform_orders
from app.database.comparison import Counts, IncomingTransactions
from app.database.erasure import erase
from app.database.platform_orders import PlatformIds, find_transactions
from app.database.queries import read_transaction
from app.database.transactions import (
    delete_platform_order,
    read_export_columns,
    read_statuses,
    store_transactions,
)
from app.importer.orders import Orders
from app.importer.webhooks.events import ErasureRequested, OrderChanged, Refunded
from app.importer.webhooks.platforms import PLATFORMS
from app.importer.webhooks.rows import read_order_rows
from app.serving.importing import Pending, reconcile_items
from app.serving.shop import Shop
from app.serving.webhooks.products import note_products

_CENT = 0.01


def change_order(shop: Shop, platform: str, event: OrderChanged) -> None:
    database = shop.database
    orders, renames = _read(shop, platform, event.rows)
    if event.restored:
        platform_orders.lift_bar(database, (platform, event.order_id, event.number))
    given = {
        "transaction_id": orders.lines["transaction_id"][0],
        **event.model_dump(include={"order_id", "number"}),
    }
    found, moved = platform_orders.identify(database, platform, pl.DataFrame([given]), signed=True)
    orders = orders.with_transactions(moved)
    if stored := read_transaction(database, found["transaction_id"].item()):
        orders = _as_bought_by(orders, stored["shopper_id"])
        if event.refunded:
            lines = pl.DataFrame(
                stored["items"], {"item": pl.String, "quantity": pl.Float64, "price": pl.Float64}
            )
            orders = _net_of_refunds(
                orders, lines.with_columns(pl.col("item").replace(renames)), event.refunded
            )
    ids = PlatformIds(platform, found, customer_id=event.customer_id, email=event.email, signed=True)
    if _store(shop, orders, renames, ids).erased.transactions:
        # It may be stored under another of its shopper's ids, or have refunds that wait for it.
        delete_platform_order(database, platform, event.order_id, None)
    else:
        note_products(shop, platform, event.products)
        apply_early_refunds(shop)


def refund(shop: Shop, platform: str, event: Refunded) -> None:
    if not _add_returns(shop, platform, event):
        early_refunds.keep_refund(
            shop.database, platform, event.order_id, event.refund_id, event.model_dump_json()
        )


def apply_early_refunds(shop: Shop) -> None:
    for due in early_refunds.read_due_refunds(shop.database):
        with suppress(BadInput):  # it names no item
            _add_returns(shop, due.platform, Refunded.model_validate_json(due.refund))
        early_refunds.drop_refund(shop.database, due.platform, due.order_id, due.refund_id)


def erase_customer(shop: Shop, platform: str, event: ErasureRequested) -> None:
    """Under each id that the request has, and each that their orders are stored under."""
    theirs = find_transactions(shop.database, platform, event.order_ids, event.customer_id)
    # An order that the shop moved to them from another customer is still stored under that one, who stays.
    own = (
        row.shopper_id for row in theirs if row.customer_id in (None, event.customer_id or row.customer_id)
    )
    shoppers = set(filter(None, (event.customer_id, event.email, *own)))
    platform_orders.bar_for_good(shop.database, platform, event.order_ids)
    erase(shop.database, shoppers, {row.transaction_id for row in theirs}, wait=False)


def _add_returns(shop: Shop, platform: str, event: Refunded) -> bool:
    """Whether its order is stored."""
    for order in find_transactions(shop.database, platform, [event.order_id]):
        returns, renames = _read(shop, platform, event.rows)
        # Its names would pass for a second buyer's, and so be shown to the public.
        returns = replace(returns.with_transactions({event.order_id: order.transaction_id}), items=None)
        _store(shop, returns, renames, None)
        return True
    return False


def _read(shop: Shop, platform: str, rows: list[Cells]) -> tuple[Orders, dict[str, str]]:
    """The rows as an order, and the ids that stored items take from it."""
    headers = {**PLATFORMS[platform].columns, **read_export_columns(shop.database, platform)}
    columns = {role: PLATFORMS[platform].synonyms.get(header, header) for role, header in headers.items()}
    orders = read_order_rows(rows, columns, read_statuses(shop.database), shop.settings.timezone)
    ids = reconcile_items(shop.database, orders, Pending())
    return orders.with_items(ids.in_file), ids.in_database


def _store(shop: Shop, orders: Orders, renames: dict[str, str], ids: PlatformIds | None) -> Counts:
    source = IncomingTransactions(
        orders.batches, shop.settings.timezone, items=orders.items, renames=renames, platform=ids, signed=True
    )
    return store_transactions(shop.database, source).counts


def _as_bought_by(orders: Orders, shopper: str | None) -> Orders:
    """A name that one buyer gave must stay theirs alone, under whichever of their ids it comes again."""
    if shopper is None or orders.items is None or "named_by" not in orders.items:
        return orders
    return replace(orders, items=orders.items.with_columns(named_by=pl.lit(shopper)))


def _net_of_refunds(orders: Orders, stored: pl.DataFrame, refunded: float) -> Orders:
    """Keep stored lines that an export has lowered, as far as the refunded amount accounts for that."""
    quantity = pl.col("quantity")
    given = orders.lines.select(pl.col("item").cast(pl.String), quantity, "price")
    lacking = (
        pl.concat([given, stored.with_columns(-quantity)])
        .group_by("item")
        .agg(quantity.sum(), pl.col("price").first().fill_null(0))
    )
    fits = (
        (quantity >= 0).all()
        & (quantity > 0).any()
        & ((quantity * pl.col("price")).sum() <= refunded + _CENT)
    )
    if not lacking.select(fits).item():
        return orders
    return replace(orders, lines=orders.lines.head(1).drop(stored.columns).join(stored, how="cross"))
