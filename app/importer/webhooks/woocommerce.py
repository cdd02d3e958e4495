"""WooCommerce's payloads, which are those of its REST API, version 3."""

import html
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from pydantic import Field

from app.core.products import Cells, Product, Version
from app.core.times import microseconds
from app.importer.webhooks import fields
from app.importer.webhooks.events import (
    ErasureRequested,
    Event,
    OrderChanged,
    OrderDeleted,
    ProductsChanged,
    Skipped,
)
from app.importer.webhooks.fields import Id, LocalTime, OptionalId, Payload, Several, Text, cell, sold_as
from app.importer.webhooks.platform import Webhook

_PUBLISHED, _VISIBILITY = "Published", "Visibility in catalog"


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


class _Category(Payload):
    name: Text


class _Product(_Resource):
    parent_id: OptionalId = None
    name: Text
    sku: fields.Sku = None
    status: fields.Status
    catalog_visibility: fields.Status | None = None
    regular_price: fields.Price = None
    stock_status: fields.Status
    categories: Several[_Category] = Field(default_factory=list)
    date_modified_gmt: LocalTime | None = None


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


def read_product(webhook: Webhook, restored: bool = False) -> Event:
    product = _Product.model_validate_json(webhook.body)
    if product.name.startswith("AUTO-DRAFT"):
        return Skipped(kind="ignored", cause="The variation's product has no name yet.")
    modified = product.date_modified_gmt
    updated_us = microseconds(modified.replace(tzinfo=UTC)) if modified else 0
    changed = Product(
        product_id=product.id,
        parent_id=product.parent_id,
        sold_as=sold_as(product.sku, product.name),
        cells={
            "ID": product.id,
            "SKU": product.sku,
            "Name": product.name,
            _PUBLISHED: "1" if product.status == "publish" else "0",
            _VISIBILITY: product.catalog_visibility,
            "In stock?": "0" if product.stock_status == "outofstock" else "1",
            "Regular price": cell(product.regular_price),
            "Categories": ", ".join(html.unescape(category.name) for category in product.categories),
        },
        version=Version(updated_us, webhook.received_us),
    )
    return ProductsChanged(products=[changed], restored=restored)


def product_row(own: Cells, parent: Cells, _stock: float | None) -> Cells:
    """A variation has its parent's categories, and is on show only while its parent is."""
    inherited = {header: parent[header] for header in ("Categories", _VISIBILITY) if parent.get(header)}
    return own | inherited | ({_PUBLISHED: "0"} if parent.get(_PUBLISHED) == "0" else {})


def read_order_deletion(webhook: Webhook) -> Event:
    order_id = _Resource.model_validate_json(webhook.body).id
    return OrderDeleted(order_id=order_id, likely_number=order_id)


def read_product_deletion(webhook: Webhook) -> Event:
    product_id = _Resource.model_validate_json(webhook.body).id
    version = Version(webhook.received_us)
    return ProductsChanged(products=[Product(product_id=product_id, deleted=True, version=version)])


def read_customer_deletion(webhook: Webhook) -> Event:
    customer_id = _Resource.model_validate_json(webhook.body).id
    return ErasureRequested(customer_id=None if customer_id == "0" else customer_id)
