"""Create the store."""

import secrets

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
    values = {"transactions": 0, "catalogue": 0, "jobs": 0, "salt": secrets.randbits(62)}
    op.bulk_insert(counters, [{"name": name, "value": value} for name, value in values.items()])
    op.create_table(
        "models",
        sa.Column("model", Id, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("active_version", Id),
        sa.Column("decided_us", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "versions",
        sa.Column("model", Id, primary_key=True),
        sa.Column("version", Id, primary_key=True),
        sa.Column("created_us", sa.BigInteger, nullable=False),
        sa.Column("replaced", Id),
        sa.Column("manifest", sa.JSON, nullable=False),
    )
    op.create_table(
        "keys",
        sa.Column("key_id", Id, primary_key=True),
        sa.Column("digest", Id, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("scope", sa.Text, nullable=False),
        sa.Column("rate", sa.Integer),
        sa.Column("created_us", sa.BigInteger, nullable=False),
        sa.Column("revoked_us", sa.BigInteger),
    )
    op.create_table(
        "erasures",
        sa.Column("digest", Id, primary_key=True),
        sa.Column("until_us", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "jobs",
        sa.Column("job_id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("plan", sa.JSON, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("created_us", sa.BigInteger, nullable=False),
        sa.Column("started_us", sa.BigInteger),
        sa.Column("finished_us", sa.BigInteger),
        sa.Column("free_us", sa.BigInteger, nullable=False),
        sa.Column("progress", sa.JSON),
        sa.Column("models", sa.JSON),
        sa.Column("error", sa.Text),
    )
    op.create_index("jobs_by_state", "jobs", ["state"])
