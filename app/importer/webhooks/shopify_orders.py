"""Shopify's payloads about orders and customers."""

from collections import defaultdict

from pydantic import Field, model_validator

from app.core.products import Cells, Product
from app.importer.webhooks.events import (
    ErasureRequested,
    Event,
    OrderChanged,
    OrderDeleted,
    Refunded,
    Skipped,
)
from app.importer.webhooks.fields import (
    Amount,
    Email,
    Id,
    OptionalAmount,
    OptionalId,
    OrderNumber,
    Payload,
    Several,
    Sku,
    Status,
    Text,
    Time,
    cell,
    sold_as,
)
from app.importer.webhooks.platform import Webhook
from app.importer.webhooks.shopify_products import variant_key


class _Line(Payload):
    id: OptionalId = None
    product_id: OptionalId = None
    variant_id: OptionalId = None
    sku: Sku = None
    name: Text | None = None
    price: OptionalAmount = None
    quantity: Amount
    current_quantity: Amount | None = None

    def cells(self, quantity: float, time: Time) -> Cells:
        return {
            "Created at": cell(time),
            "Lineitem sku": self.sku,
            "Lineitem name": self.name,
            "Lineitem quantity": cell(quantity),
            "Lineitem price": cell(self.price),
        }


class _RefundLine(Payload):
    quantity: Amount
    line_item: _Line


class _Refund(Payload):
    id: Id
    order_id: Id
    created_at: Time
    refund_line_items: Several[_RefundLine] = Field(default_factory=list)

    def rows(self) -> list[Cells]:
        lines = (line for line in self.refund_line_items if line.quantity > 0)
        return [line.line_item.cells(-line.quantity, self.created_at) for line in lines]


class _Customer(Payload):
    id: OptionalId = None
    email: Email = None


class _Order(Payload):
    id: Id
    name: OrderNumber
    test: bool | None = None
    email: Email = None
    customer: _Customer | None = None
    created_at: Time
    updated_at: Time | None = None
    cancelled_at: Time | None = None
    financial_status: Status | None = None
    line_items: Several[_Line]
    refunds: Several[_Refund] = Field(default_factory=list)


class _Deleted(Payload):
    id: Id


class _Redaction(Payload):
    customer: _Customer = _Customer()
    orders_to_redact: list[Id] = Field(default_factory=list)

    @model_validator(mode="after")
    def _names_someone(self) -> "_Redaction":
        if not (self.customer.id or self.customer.email or self.orders_to_redact):
            raise ValueError("It names no customer and no order")
        return self


def read_order(webhook: Webhook) -> Event:
    order = _Order.model_validate_json(webhook.body)
    if order.test:
        return Skipped(kind="test")
    customer_id = order.customer.id if order.customer else None
    shared = {
        "Name": order.name,
        "Id": order.id,
        "Email": order.email,
        "Customer ID": customer_id,
        "Updated at": cell(order.updated_at),
        "Financial Status": order.financial_status,
        "Cancelled at": cell(order.cancelled_at),
    }
    rows = _sales(order) + [row for refund in order.refunds for row in refund.rows()]
    products = [
        Product(
            product_id=variant_key(line.variant_id),
            parent_id=line.product_id,
            sold_as=sold_as(line.sku, line.name),
        )
        for line in order.line_items
        if line.variant_id and line.product_id
    ]
    return OrderChanged(
        order_id=order.id,
        number=order.name,
        customer_id=customer_id,
        email=order.email,
        rows=[shared | row for row in rows],
        products=products,
    )


def _sales(order: _Order) -> list[Cells]:
    """`current_quantity` is net of edits and of refunds, and the refunds get rows of their own."""
    refunded = defaultdict[str | None, float](float)
    for entry in (entry for refund in order.refunds for entry in refund.refund_line_items):
        refunded[entry.line_item.id] += entry.quantity
    rows = []
    for line in order.line_items:
        kept = line.quantity if line.current_quantity is None else line.current_quantity + refunded[line.id]
        rows.append(line.cells(min(kept, line.quantity), order.created_at))
    return rows


def read_refund(webhook: Webhook) -> Event:
    refund = _Refund.model_validate_json(webhook.body)
    if not (rows := refund.rows()):
        return Skipped(kind="ignored", cause="The refund takes back no items.")
    rows = [{"Name": refund.order_id} | row for row in rows]
    return Refunded(order_id=refund.order_id, refund_id=refund.id, rows=rows)


def read_order_deletion(webhook: Webhook) -> Event:
    return OrderDeleted(order_id=_Deleted.model_validate_json(webhook.body).id)


def read_redaction(webhook: Webhook) -> Event:
    request = _Redaction.model_validate_json(webhook.body)
    return ErasureRequested(
        customer_id=request.customer.id, email=request.customer.email, order_ids=request.orders_to_redact
    )
