"""One signed webhook, from its event to its count. Applying it twice changes nothing more."""

import logging
from collections.abc import Callable

from pydantic import BaseModel

from app.core.errors import BadInput, Unavailable
from app.database.deliveries import count_delivery, lock_deliveries
from app.database.transactions import delete_platform_order
from app.importer.webhooks import events
from app.serving.shop import Shop
from app.serving.webhooks.orders import change_order, erase_customer, refund
from app.serving.webhooks.products import change_products

OWN_FAULT = "Pannier failed through a fault of its own. Its log has the details."
log = logging.getLogger("pannier")


class Delivery(BaseModel):
    platform: str
    received_us: int
    event: events.Event


def deliver(
    shop: Shop, delivery: Delivery, claim: Callable[[], bool] = lambda: True
) -> dict[str, str | None]:
    """Raises only `Unavailable`. Any other failure would recur, and hold up the deliveries behind this."""
    platform = delivery.platform
    with lock_deliveries(shop.database):
        try:
            skipped = _apply(shop, platform, delivery.event)
        except Unavailable:
            raise
        except BadInput as refusal:
            skipped = events.Skipped(kind="unreadable", cause=str(refusal))
        except Exception:
            log.exception("A webhook of %s failed", platform)
            skipped = events.Skipped(kind="unreadable", cause=OWN_FAULT)
        result, cause = (skipped.kind, skipped.cause) if skipped else ("applied", None)
        count_delivery(shop.database, platform, result, delivery.received_us, cause, claim)
    if result == "unreadable":
        log.warning("A webhook of %s cannot be read. %s", platform, cause)
    return {"result": result, "cause": cause}


def _apply(shop: Shop, platform: str, event: events.Event) -> events.Skipped | None:
    match event:
        case events.Skipped():
            return event
        case events.OrderChanged(rows=[]):
            return events.Skipped(kind="ignored", cause="The order has no lines yet.")
        case events.OrderChanged():
            change_order(shop, platform, event)
        case events.Refunded():
            refund(shop, platform, event)
        case events.OrderDeleted():
            delete_platform_order(shop.database, platform, event.order_id, event.likely_number)
        case events.ProductsChanged():
            change_products(shop, platform, event)
        case events.ErasureRequested():
            erase_customer(shop, platform, event)
    return None
