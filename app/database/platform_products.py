"""The products and stock levels that webhooks have reported. The catalogue's entries follow from them."""

from collections.abc import Collection, Iterable, Mapping, Set
from typing import Any

from sqlalchemy import Connection, Table, func, select, union

from app.core.products import Product, StockLevel, Version
from app.database.connection import Database, is_in, upsert
from app.database.items import follow_items
from app.database.row_changes import Entry
from app.database.schema import platform_products, stock_levels

_p, _s = platform_products.c, stock_levels.c


def read_related(
    database: Database, platform: str, products: Collection[Product], inventory_ids: Collection[str]
) -> dict[str, Product]:
    """These products as stored, with their parents and variants, and whatever shares a SKU with those.

    The inventory items of all of them come too.
    """
    with database.read() as connection:

        def read(**wanted: Iterable[str | None]) -> dict[str, Product]:
            # A union, since with OR a database without statistics may read the whole catalogue.
            ours = select(_p.product).where(_p.platform == platform)
            queries = (
                ours.where(is_in(connection, _p[name], filter(None, ids))) for name, ids in wanted.items()
            )
            found = map(Product.model_validate_json, connection.scalars(union(*queries)))
            return {product.product_id: product for product in found}

        known = read(product_id=[product.product_id for product in products], inventory_id=inventory_ids)
        parents = {product.parent_id or product.product_id for product in (*products, *known.values())}
        known |= read(product_id=parents, parent_id=parents)
        known |= read(sold_as={product.sold_as for product in (*products, *known.values())})
        return known | read(
            product_id={product.parent_id for product in known.values()} - known.keys(),
            inventory_id={product.inventory_id for product in (*products, *known.values())},
        )


def read_levels(database: Database, inventory_ids: Iterable[str]) -> list[StockLevel]:
    with database.read() as connection:
        rows = connection.execute(
            select(stock_levels).where(is_in(connection, _s.inventory_id, inventory_ids))
        )
        return [StockLevel(**row._mapping, version=Version(row.updated_us, row.sent_us)) for row in rows]


def read_locations(database: Database) -> set[str]:
    """Those that have reported any stock. Stepping through the index makes this one lookup for each."""
    found = [""]
    with database.read() as connection:
        while after := connection.scalar(select(func.min(_s.location_id)).where(_s.location_id > found[-1])):
            found.append(after)
    return set(found[1:])


def store_products(
    database: Database,
    platform: str,
    products: Iterable[Product],
    levels: Iterable[StockLevel],
    listed: Mapping[str, Entry],
    withdrawn: Set[str],
) -> None:
    """Store what was reported, together with what follows from it for the catalogue."""
    rows = [
        product.model_dump(include=set(_p.keys()))
        | {"platform": platform, "product": product.model_dump_json()}
        for product in products
    ]
    stock = [level.model_dump(exclude={"version"}) | level.version._asdict() for level in levels]
    with database.write() as connection:
        follow_items(connection, listed, withdrawn)
        _put(connection, platform_products, rows)
        _put(connection, stock_levels, stock)


def _put(connection: Connection, table: Table, rows: list[dict[str, Any]]) -> None:
    if rows:
        statement = upsert(connection, table)
        fields = {
            column.name: statement.excluded[column.name] for column in table.c if not column.primary_key
        }
        connection.execute(
            statement.on_conflict_do_update(index_elements=table.primary_key, set_=fields), rows
        )
