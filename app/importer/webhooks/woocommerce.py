"""WooCommerce's payloads about orders and customers, which are those of its REST API, version 3."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from pydantic import Field

from app.core.products import Cells, Product
from app.importer.webhooks import fields
from app.importer.webhooks.events import (
    ErasureRequested,
    Event,
    OrderChanged,
    OrderDeleted,
)
from app.importer.webhooks.fields import Id, LocalTime, OptionalId, Payload, Several, Text, cell, sold_as
from app.importer.webhooks.platform import Webhook


class _Line(Payload):
    name: Text | None = None
    sku: fields.Sku = None
    product_id: OptionalId = None
    variation_id: OptionalId = None
    quantity: fields.Amount
    price: fields.OptionalAmount = None


class _Billing(Payload):
    email: fields.Email = None


class _Refund(Payload):
    total: fields.Amount


class _Resource(Payload):
    id: Id


class _Order(_Resource):
    number: fields.OrderNumber | None = None
    status: fields.Status
    customer_id: OptionalId = None
    billing: _Billing = _Billing()
    date_created: LocalTime
    date_created_gmt: LocalTime | None = None
    date_modified: LocalTime | None = None
    date_modified_gmt: LocalTime | None = None
    line_items: Several[_Line]
    refunds: Several[_Refund] = Field(default_factory=list)


def read_order(webhook: Webhook, restored: bool = False) -> Event:
    order = _Order.model_validate_json(webhook.body)
    modified = order.date_modified and _time(order.date_modified, order.date_modified_gmt, webhook.timezone)
    if modified and order.refunds and order.status in ("processing", "completed"):
        # Only an export has the refunded quantities. Its times lack seconds, and must not count as older.
        modified = modified.replace(second=0, microsecond=0)
    shared = {
        "Order ID": order.id,
        "Order Number": order.number or order.id,
        "Order Status": order.status,
        "Order Date": cell(_time(order.date_created, order.date_created_gmt, webhook.timezone)),
        "Modification Date": cell(modified),
        "Customer User ID": order.customer_id,
        "Email (Billing)": order.billing.email,
    }
    products = [
        Product(
            product_id=line.variation_id or line.product_id,
            parent_id=line.variation_id and line.product_id,
            sold_as=sold_as(line.sku, line.name),
        )
        for line in order.line_items
        if line.product_id
    ]
    return OrderChanged(
        order_id=order.id,
        number=order.number or order.id,
        customer_id=order.customer_id,
        email=order.billing.email,
        rows=[shared | _line_cells(line) for line in order.line_items],
        products=products,
        refunded=sum(abs(refund.total) for refund in order.refunds),
        restored=restored,
    )


def _line_cells(line: _Line) -> Cells:
    return {
        "SKU": line.sku,
        "Product Id": line.product_id,
        "Item Name": line.name,
        "Quantity": cell(line.quantity),
        "Item Cost": cell(line.price),
    }


def _time(local: datetime, gmt: datetime | None, timezone: ZoneInfo) -> datetime:
    """Exports have only the local time, so the exact one is taken only where PANNIER_TIMEZONE agrees."""
    exact = gmt and gmt.replace(tzinfo=UTC)
    return exact if exact and exact.astimezone(timezone).replace(tzinfo=None) == local else local


def read_order_deletion(webhook: Webhook) -> Event:
    order_id = _Resource.model_validate_json(webhook.body).id
    return OrderDeleted(order_id=order_id, likely_number=order_id)


def read_customer_deletion(webhook: Webhook) -> Event:
    customer_id = _Resource.model_validate_json(webhook.body).id
    return ErasureRequested(customer_id=None if customer_id == "0" else customer_id)
