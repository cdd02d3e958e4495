"""WooCommerce's payloads about products, which are those of its REST API, version 3."""

import html
from datetime import UTC

from pydantic import Field

from app.core.products import Cells, Product, Version
from app.core.times import microseconds
from app.importer.values.lists import list_cell
from app.importer.webhooks import fields
from app.importer.webhooks.events import Event, ProductsChanged, Skipped
from app.importer.webhooks.fields import (
    Detail,
    Id,
    LocalTime,
    OptionalId,
    Payload,
    Several,
    Text,
    cell,
    sold_as,
)
from app.importer.webhooks.platform import Webhook

_PUBLISHED, _VISIBILITY = "Published", "Visibility in catalog"


class _Resource(Payload):
    id: Id


class _Term(Payload):
    name: Text


class _Image(Payload):
    src: fields.Link


class _Cost(Payload):
    total_value: fields.Amount
    """Zero where none was entered."""


class _Product(_Resource):
    parent_id: OptionalId = None
    name: Text
    sku: fields.Sku = None
    status: fields.Status
    catalog_visibility: fields.Status | None = None
    regular_price: fields.Price = None
    stock_status: fields.Status
    on_sale: Detail[bool] = None
    sale_price: Detail[fields.Amount] = None
    cost_of_goods_sold: Detail[_Cost] = None
    categories: Several[_Term] = Field(default_factory=list)
    tags: Detail[Several[_Term]] = None
    images: Detail[Several[_Image]] = None
    date_modified_gmt: LocalTime | None = None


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
        }
        | _details(product),
        version=Version(updated_us, webhook.received_us),
    )
    return ProductsChanged(products=[changed], restored=restored)


def _details(product: _Product) -> Cells:
    cost = product.cost_of_goods_sold
    cells = {
        "Parent": product.parent_id and f"id:{product.parent_id}",
        "Sale price": cell(product.sale_price) if product.on_sale else None,
        "Cost of goods": cell(cost.total_value or None) if cost else None,
        "Images": list_cell(image.src for image in (product.images or [])[:1]),
    }
    if product.tags is not None:  # an empty cell removes the stored ones
        cells["Tags"] = list_cell(html.unescape(tag.name) for tag in product.tags)
    return cells


def product_row(own: Cells, parent: Cells, _stock: float | None) -> Cells:
    """A variation is on show only while its parent is."""
    inherited = {_VISIBILITY: parent[_VISIBILITY]} if parent.get(_VISIBILITY) else {}
    return own | inherited | ({_PUBLISHED: "0"} if parent.get(_PUBLISHED) == "0" else {})


def read_product_deletion(webhook: Webhook) -> Event:
    product_id = _Resource.model_validate_json(webhook.body).id
    version = Version(webhook.received_us)
    return ProductsChanged(products=[Product(product_id=product_id, deleted=True, version=version)])
