"""Refunds that wait for their order, since they name it only by the platform's own id."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import delete, select

from app.core.times import now_us
from app.database.connection import AnyRow, Database, upsert
from app.database.platform_orders import is_barred
from app.database.schema import early_refunds, platform_orders

KEPT_FOR = timedelta(days=7)

_r = early_refunds.c


def keep_refund(database: Database, platform: str, order_id: str, refund_id: str, refund: str) -> None:
    """Unless its order was deleted or erased."""
    with database.write() as connection:
        if not is_barred(connection, (platform, order_id, None)):
            row = {"platform": platform, "order_id": order_id, "refund_id": refund_id, "refund": refund}
            statement = upsert(connection, early_refunds).values(**row, received_us=now_us())
            connection.execute(statement.on_conflict_do_nothing())


def read_due_refunds(database: Database) -> Sequence[AnyRow]:
    """Those whose order has come, or is no longer waited for."""
    order = select(platform_orders).filter_by(platform=_r.platform, order_id=_r.order_id)
    expired = _r.received_us < now_us() - KEPT_FOR // timedelta(microseconds=1)
    return database.fetch(select(early_refunds).where(order.exists() | expired))


def drop_refund(database: Database, platform: str, order_id: str, refund_id: str) -> None:
    with database.write() as connection:
        its = delete(early_refunds).filter_by(platform=platform, order_id=order_id, refund_id=refund_id)
        connection.execute(its)
