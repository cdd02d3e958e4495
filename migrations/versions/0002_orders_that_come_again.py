"""Add what merging, undoing, erasing, webhooks and storefronts need. Put e-mail addresses in lower case."""

import re

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    for column in _added_to_transactions():
        op.add_column("transactions", column)
    op.add_column("items", sa.Column("listed", sa.Boolean))
    op.add_column("items", sa.Column("named_by", sa.Text))
    op.execute(
        "UPDATE items SET listed = TRUE "
        "WHERE price IS NOT NULL OR available IS NOT NULL OR recommendable IS NOT NULL"
    )
    op.add_column("items", sa.Column("revision", sa.BigInteger))
    op.create_index("items_by_revision", "items", ["revision"])
    for name in ("imports", "undos", "erasures", "wiped", "deleted_items", "rules"):
        op.execute(f"INSERT INTO counters (name, value) VALUES ('{name}', 0)")
    op.execute("INSERT INTO counters SELECT 'arrivals', value FROM counters WHERE name = 'transactions'")
    op.add_column("versions", sa.Column("refresh_of", Id))
    op.add_column("versions", sa.Column("scheduled", sa.Boolean))
    op.add_column("jobs", sa.Column("schedule", sa.Text))
    op.add_column("jobs", sa.Column("changes", sa.BigInteger))
    op.create_table(
        "imports",
        sa.Column("import_id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("write_id", sa.BigInteger, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("file", sa.Text, nullable=False),
        sa.Column("created_us", sa.BigInteger, nullable=False),
        sa.Column("undone", sa.Boolean, nullable=False),
        sa.Column("counts", sa.JSON, nullable=False),
        sa.Column("written", sa.BigInteger, nullable=False),
        sa.Column("entries", sa.Text, nullable=False),
    )
    op.create_table(
        "undo_transactions",
        sa.Column("transaction_id", Id, primary_key=True),
        sa.Column("write_id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("shopper_id", Id),
        sa.Column("time_us", sa.BigInteger, nullable=False),
        sa.Column("store", Id),
        sa.Column("cancelled", sa.Boolean, nullable=False),
        sa.Column("lines", sa.Text, nullable=False),
        sa.Column("purchase", sa.Text, nullable=False),
        sa.Column("spend", sa.Double, nullable=False),
        sa.Column("returned", sa.Double, nullable=False),
        sa.Column("units", sa.Double, nullable=False),
        *(column for column in _added_to_transactions() if column.name not in ("position", "created_by")),
    )
    op.create_table(
        "statuses",
        sa.Column("words", Id, primary_key=True),
        sa.Column("meaning", sa.Text, nullable=False),
    )
    op.create_table(
        "aliases", sa.Column("alias", Id, primary_key=True), sa.Column("item", Id, nullable=False)
    )
    _create_webhook_tables()
    _add_storefront()
    _lower_addresses()
    if op.get_bind().dialect.name == "postgresql":
        _keep_no_samples()


def _create_webhook_tables() -> None:
    def key(*names: str) -> list[sa.Column[str]]:
        return [sa.Column(name, Id, primary_key=True) for name in names]

    op.create_table("export_columns", *key("role"), sa.Column("header", sa.Text, nullable=False))
    op.create_table(
        "platform_orders",
        *key("platform", "order_id"),
        sa.Column("transaction_id", Id, nullable=False),
        sa.Column("number", Id),
        sa.Column("customer_id", Id),
        sa.Column("signed", sa.Boolean, nullable=False),
        sa.Index("platform_orders_by_transaction", "transaction_id", "platform"),
        sa.Index("platform_orders_by_customer", "customer_id"),
    )
    op.create_table(
        "early_refunds",
        *key("platform", "order_id", "refund_id"),
        sa.Column("received_us", sa.BigInteger, nullable=False),
        sa.Column("refund", sa.Text, nullable=False),
    )
    op.create_table(
        "platform_products",
        *key("platform", "product_id"),
        sa.Column("parent_id", Id),
        sa.Column("inventory_id", Id),
        sa.Column("sold_as", Id),
        sa.Column("product", sa.Text, nullable=False),
        sa.Index("platform_products_by_parent", "platform", "parent_id"),
        sa.Index("platform_products_by_inventory", "platform", "inventory_id"),
        sa.Index("platform_products_by_sku", "sold_as", "platform"),
    )
    op.create_table(
        "stock_levels",
        *key("inventory_id", "location_id"),
        sa.Column("available", sa.Double),
        sa.Column("updated_us", sa.BigInteger, nullable=False),
        sa.Column("sent_us", sa.BigInteger, nullable=False),
        sa.Index("stock_levels_by_location", "location_id"),
    )
    op.create_table(
        "deliveries",
        *key("platform", "result"),
        sa.Column("total", sa.BigInteger, nullable=False),
        sa.Column("last_us", sa.BigInteger, nullable=False),
        sa.Column("cause", sa.Text),
    )


def _add_storefront() -> None:
    kinds: dict[str, type] = {
        "group": sa.Text,
        "tags": sa.JSON,
        "cost": sa.Double,
        "url": sa.Text,
        "image": sa.Text,
    }
    for name, kind in kinds.items():
        op.add_column("items", sa.Column(name, kind))
    op.add_column("keys", sa.Column("signing_secret", sa.Text))
    op.create_table(
        "rules", sa.Column("name", Id, primary_key=True), sa.Column("rule", sa.Text, nullable=False)
    )


def _added_to_transactions() -> list[sa.Column[object]]:
    kinds: dict[str, type] = {
        "status": sa.Text,
        "updated_us": sa.BigInteger,
        "returns": sa.Text,
        "position": sa.Double,
        "created_by": sa.BigInteger,
        "written_by": sa.BigInteger,
    }
    return [sa.Column(name, kind) for name, kind in kinds.items()]


def _keep_no_samples() -> None:
    """Statistics copy values, which would outlive an erasure. Setting a type drops those there are."""
    ids, texts = ["transaction_id", "shopper_id"], ["lines", "purchase", "returns"]
    personal = {
        "transactions": (ids, texts),
        "undo_transactions": (ids, texts),
        "items": (["item"], ["name", "named_by"]),
        "aliases": (["alias", "item"], []),
        "imports": ([], ["entries"]),
        "platform_orders": (["order_id", "transaction_id", "number", "customer_id"], []),
        "early_refunds": (["order_id", "refund_id"], ["refund"]),
        "platform_products": (["sold_as"], ["product"]),
    }
    for table, (ids, texts) in personal.items():
        kinds = dict.fromkeys(ids, 'text COLLATE "C"') | dict.fromkeys(texts, "text")
        for column, kind in kinds.items():
            op.execute(f"ALTER TABLE {table} ALTER {column} SET STATISTICS 0, ALTER {column} TYPE {kind}")


def _lower_addresses() -> None:
    """In Python, since SQL's lower() leaves letters past ASCII alone."""
    connection = op.get_bind()
    stored = connection.scalars(sa.text("SELECT DISTINCT shopper_id FROM transactions"))
    changes = [
        {"old": shopper, "new": shopper.lower()}
        for shopper in stored
        if shopper and shopper != shopper.lower() and re.fullmatch(r"[^@\s]+@[^@\s]+\.[^@\s]+", shopper)
    ]
    if changes:
        connection.execute(
            sa.text("UPDATE transactions SET shopper_id = :new WHERE shopper_id = :old"), changes
        )
