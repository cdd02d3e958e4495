"""Shopify's payloads about products and stock."""

from pydantic import Field, TypeAdapter, ValidationError

from app.core.products import Cells, Product, StockLevel, Version
from app.core.times import microseconds
from app.importer.webhooks.events import Event, ProductsChanged
from app.importer.webhooks.fields import (
    Amount,
    Detail,
    Id,
    Link,
    OptionalId,
    Payload,
    Price,
    Several,
    Sku,
    Status,
    Text,
    Time,
    cell,
    sold_as,
)
from app.importer.webhooks.platform import Webhook

_ONLY_VARIANT = "Default Title"
_TIME = TypeAdapter[Time](Time)


class _Variant(Payload):
    id: Id
    title: Text | None = None
    sku: Sku = None
    price: Price = None
    updated_at: Time | None = None
    inventory_item_id: OptionalId = None
    inventory_quantity: Amount | None = None
    inventory_policy: Status | None = None
    inventory_management: Text | None = None
    image_id: Detail[Id] = None


class _Image(Payload):
    id: Id
    src: Link


class _VariantId(Payload):
    admin_graphql_api_id: Text


class _Product(Payload):
    id: Id
    title: Text
    handle: Detail[Text] = None
    product_type: Text | None = None
    tags: Detail[str] = None
    images: Detail[Several[_Image]] = None
    status: Status | None = None
    updated_at: Time
    variants: Several[_Variant]
    variant_gids: Several[_VariantId] = Field(default_factory=list)
    """A large product's payload has all its variants here, but the details of only some."""


class _Deleted(Payload):
    id: Id


class _Level(Payload):
    inventory_item_id: Id
    location_id: Id
    available: Amount | None
    updated_at: Time


class _Disconnected(Payload):
    inventory_item_id: Id
    location_id: Id


class _InventoryItem(Payload):
    id: Id
    tracked: bool
    cost: Detail[Amount] = None
    updated_at: Time


def variant_key(variant_id: str) -> str:
    """Shopify numbers variants apart from products."""
    return f"variant {variant_id}"


def read_product(webhook: Webhook) -> Event:
    product = _Product.model_validate_json(webhook.body)
    times = (variant.updated_at or product.updated_at for variant in product.variants)
    version = _version(webhook, max([product.updated_at, *times]))
    ids = [gid.admin_graphql_api_id.rpartition("/")[2] for gid in product.variant_gids]
    ids += [variant.id for variant in product.variants]
    images = {image.id: image.src for image in product.images or ()}
    shared = {
        "Handle": product.handle,
        "Title": product.title,
        "Type": product.product_type,
        "Status": product.status,
        "Image Src": next(iter(images.values()), None),
    }
    if product.tags is not None:  # an empty cell removes the stored ones
        shared["Tags"] = product.tags
    event = ProductsChanged(
        products=[
            Product(product_id=product.id, cells=shared, variants=[*map(variant_key, ids)], version=version)
        ]
    )
    for variant in product.variants:
        inventory_id = variant.inventory_item_id or variant_key(variant.id)
        name = " - ".join(part for part in (product.title, variant.title) if part and part != _ONLY_VARIANT)
        event.products.append(
            Product(
                product_id=variant_key(variant.id),
                parent_id=product.id,
                inventory_id=inventory_id,
                sold_as=sold_as(variant.sku, name),
                status=product.status,
                stock=variant.inventory_quantity,
                cells={
                    "Option1 Value": variant.title,
                    "Variant SKU": variant.sku,
                    "Variant Price": cell(variant.price),
                    "Variant Inventory Policy": variant.inventory_policy,
                    "Variant Image": images.get(variant.image_id or ""),
                },
                version=version,
            )
        )
        # Newer API versions do not say here whether stock is tracked. Having some is a sign of it.
        if "inventory_management" in variant.model_fields_set:
            event.levels.append(_tracking(inventory_id, bool(variant.inventory_management), version))
        elif (variant.inventory_quantity or 0) > 0:
            event.levels.append(_tracking(inventory_id, True, Version()))
    return event


def product_row(own: Cells, parent: Cells, stock: float | None) -> Cells:
    tracker = None if stock is None else "shopify"
    return parent | own | {"Variant Inventory Qty": cell(stock), "Variant Inventory Tracker": tracker}


def read_product_deletion(webhook: Webhook) -> Event:
    product_id = _Deleted.model_validate_json(webhook.body).id
    version = Version(webhook.received_us)
    return ProductsChanged(products=[Product(product_id=product_id, deleted=True, version=version)])


def read_level(webhook: Webhook) -> Event:
    level = _Level.model_validate_json(webhook.body)
    return _level(level, level.available, _version(webhook, level.updated_at))


def read_disconnection(webhook: Webhook) -> Event:
    sent_us = _sent_us(webhook)
    return _level(_Disconnected.model_validate_json(webhook.body), 0, Version(sent_us, sent_us))


def read_inventory_item(webhook: Webhook) -> Event:
    item = _InventoryItem.model_validate_json(webhook.body)
    version = _version(webhook, item.updated_at)
    costed = Product(
        product_id=f"inventory item {item.id}",
        inventory_id=item.id,
        cells={"Cost per item": cell(item.cost)},
        version=version,
    )
    return ProductsChanged(products=[costed], levels=[_tracking(item.id, item.tracked, version)])


def _level(place: _Level | _Disconnected, available: float | None, version: Version) -> Event:
    level = StockLevel(
        inventory_id=place.inventory_item_id,
        location_id=place.location_id,
        available=available,
        version=version,
    )
    return ProductsChanged(levels=[level])


def _tracking(inventory_id: str, tracked: bool, version: Version) -> StockLevel:
    return StockLevel(inventory_id=inventory_id, available=0 if tracked else None, version=version)


def _version(webhook: Webhook, updated: Time) -> Version:
    return Version(microseconds(updated), _sent_us(webhook))


def _sent_us(webhook: Webhook) -> int:
    """A retry keeps this header's time."""
    try:
        return microseconds(_TIME.validate_python(webhook.headers.get("x-shopify-triggered-at")))
    except ValidationError:
        return webhook.received_us
