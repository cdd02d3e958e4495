"""Create the store."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "transactions",
        sa.Column("transaction_id", Id, primary_key=True),
        sa.Column("arrival", sa.BigInteger, nullable=False),
        sa.Column("shopper_id", Id),
        sa.Column("time_us", sa.BigInteger, nullable=False),
        sa.Column("store", Id),
        sa.Column("cancelled", sa.Boolean, nullable=False),
        sa.Column("lines", sa.Text, nullable=False),
        sa.Column("purchase", sa.Text, nullable=False),
        sa.Column("spend", sa.Double, nullable=False),
        sa.Column("returned", sa.Double, nullable=False),
        sa.Column("units", sa.Double, nullable=False),
    )
    op.create_index("transactions_by_time", "transactions", ["time_us", "arrival"])
    op.create_index("transactions_by_shopper", "transactions", ["shopper_id", "time_us", "arrival"])
    op.create_table(
        "items",
        sa.Column("item", Id, primary_key=True),
        sa.Column("name", sa.Text),
        sa.Column("category", sa.Text),
        sa.Column("price", sa.Double),
        sa.Column("available", sa.Boolean),
        sa.Column("recommendable", sa.Boolean),
    )
    counters = op.create_table(
        "counters",
        sa.Column("name", Id, primary_key=True),
        sa.Column("value", sa.BigInteger, nullable=False),
    )
    op.bulk_insert(counters, [{"name": name, "value": 0} for name in ("transactions", "catalogue")])
    op.create_table(
        "models",
        sa.Column("model", Id, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("active_version", Id),
        sa.Column("switches", sa.Integer, nullable=False),
    )
    op.create_table(
        "versions",
        sa.Column("model", Id, primary_key=True),
        sa.Column("version", Id, primary_key=True),
        sa.Column("created_us", sa.BigInteger, nullable=False),
        sa.Column("activated_us", sa.BigInteger),
        sa.Column("manifest", sa.JSON, nullable=False),
    )
