"""Applying a platform's events about products and stock.

The newest report of each product and stock level is kept, and the catalogue's entries are worked out from
those. So the order in which they arrive does not matter.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from app.core.products import Product, StockLevel
from app.database import platform_products as table
from app.database.connection import Database
from app.database.items import read_field, read_names
from app.database.row_changes import Entry, without_nulls
from app.importer.item_ids import named_items
from app.importer.webhooks.events import ProductsChanged
from app.importer.webhooks.platforms import PLATFORMS
from app.importer.webhooks.rows import read_product_rows
from app.serving.shop import Shop
from app.serving.webhooks.stock import Stock, stock_of

Products = Mapping[str, Product]


def change_products(shop: Shop, platform: str, event: ProductsChanged) -> None:
    database = shop.database
    reported = {level.inventory_id for level in event.levels}
    before = table.read_related(database, platform, event.products, reported)
    newer = {
        product.product_id: _succeeding(product, before.get(product.product_id))
        for product in event.products
        if event.restored or product.version >= before.get(product.product_id, product).version
    }
    after = before | newer
    inventory_ids = reported | {product.inventory_id for product in after.values() if product.inventory_id}
    known = defaultdict[str, dict[str, StockLevel]](dict)
    for level in sorted(
        [*table.read_levels(database, inventory_ids), *event.levels], key=lambda one: one.version
    ):
        known[level.inventory_id][level.location_id] = level
    locations = table.read_locations(database) | {level.location_id for level in event.levels}
    stock = {
        key: stock_of(product, known[product.inventory_id or ""], locations) for key, product in after.items()
    }

    listed = _entries(database, platform, after, stock, _returning(before, after))
    # A stock level, a cost or a late payload must not undo a name that was set in another way since.
    if all(product.is_inventory_item for product in newer.values()):
        fields = ("available", "cost") if newer else ("available",)
        listed = {
            item: {name: entry[name] for name in fields if name in entry} for item, entry in listed.items()
        }
    gone = _names([*_existing(before), *event.products]) - _names(_existing(after))
    levels = [level for inventory_id in reported for level in known[inventory_id].values()]
    table.store_products(database, platform, newer.values(), levels, listed, _items(database, gone))


def note_products(shop: Shop, platform: str, sold: Sequence[Product]) -> None:
    """Remember the ids of an order's products. One that was deleted before the order came is withdrawn."""
    before = table.read_related(shop.database, platform, sold, ())
    new = {product.product_id: product for product in sold if product.product_id not in before}
    existing = _existing(before | new)
    ids = {product.product_id for product in existing}
    gone = _names(product for product in sold if product.product_id not in ids) - _names(existing)
    if new or gone:
        table.store_products(shop.database, platform, new.values(), (), {}, _items(shop.database, gone))


def _succeeding(product: Product, stored: Product | None) -> Product:
    """A deletion has nothing but the id. The rest is kept, to know what it was and for a restored parent."""
    if product.deleted and stored:
        return stored.model_copy(update={"deleted": True, "version": product.version})
    return product


def _existing(products: Products) -> list[Product]:
    def exists(product: Product) -> bool:
        parent = products.get(product.parent_id or "", product)
        dropped = parent is not product and parent.variants and product.product_id not in parent.variants
        return not (product.deleted or parent.deleted or dropped)

    return list(filter(exists, products.values()))


def _returning(before: Products, after: Products) -> set[str]:
    """The variants whose product has changed its status, or that had been dropped from it."""
    existed = {product.product_id for product in _existing(before)}
    return {
        key
        for key, product in before.items()
        if key not in existed or product.status not in (None, after[key].status)
    }


def _entries(
    database: Database, platform: str, products: Products, stock: Mapping[str, Stock], returning: set[str]
) -> dict[str, Entry]:
    rows, unsure = [], set()
    added = {one.inventory_id: one.cells for one in products.values() if one.is_inventory_item}
    # Where a SKU is shared, the first that is on sale gives the name, and that should be the parent.
    for product in sorted(_existing(products), key=lambda one: (one.parent_id or "", one.product_id)):
        if product.cells and product.sold_as:
            parent = products.get(product.parent_id or "")
            own = stock[product.product_id]
            cells = product.cells | (added.get(product.inventory_id) or {})
            rows.append(PLATFORMS[platform].product_row(cells, (parent and parent.cells) or {}, own.quantity))
            if own.may_be_sold_out and product.product_id not in returning:
                unsure.add(product.sold_as)
    if not rows:
        return {}
    items = read_product_rows(rows, partial(read_names, database))
    entries = {row.pop("item"): without_nulls(row) for row in items.iter_rows(named=True)}
    for item in unsure & entries.keys():
        if entries[item].get("available"):
            del entries[item]["available"]
    for item, stored in read_field(database, "category", entries).items():
        if _leaves(stored) == _leaves(entries[item].get("category", "")):
            entries[item]["category"] = stored
    return entries


def _leaves(categories: str) -> set[str]:
    """An export writes "Home > Pots, Sale" where a payload has only "Pots" and "Sale"."""
    return {path.rpartition(">")[2].strip() for path in re.split(r"\\?,", categories)}


def _names(products: Iterable[Product]) -> set[str]:
    return {product.sold_as for product in products if product.sold_as}


def _items(database: Database, names: set[str]) -> set[str]:
    return names | set(named_items(names, read_names(database, names)).values()) if names else names
