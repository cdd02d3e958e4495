"""The tables. A change here needs a migration; a test holds the two equal."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
)

REVISION = "0001"
REVISION_TABLE = "pannier_schema"

# Byte order makes both databases sort ids alike, and Postgres compare them quickly.
Id = Text().with_variant(Text(collation="C"), "postgresql")

metadata = MetaData()

# A receipt is written and read whole, so it is one row: a replacement can never mix two receipts' lines.
transactions = Table(
    "transactions",
    metadata,
    Column("transaction_id", Id, primary_key=True),
    Column("arrival", BigInteger, nullable=False),  # orders transactions of equal time
    Column("shopper_id", Id),
    Column("time_us", BigInteger, nullable=False),
    Column("store", Id),
    Column("cancelled", Boolean, nullable=False),
    Column("lines", Text, nullable=False),  # JSON: [{"item", "quantity", "price"}]
    # The rest follows from the lines, and spares a request from reading them.
    Column("purchase", Text, nullable=False),  # JSON: the purchased items
    Column("spend", Double, nullable=False),
    Column("returned", Double, nullable=False),
    Column("units", Double, nullable=False),
    Index("transactions_by_time", "time_us", "arrival"),
    Index("transactions_by_shopper", "shopper_id", "time_us", "arrival"),
)

# Every item that was sold or listed. Null means that the shop has not said.
items = Table(
    "items",
    metadata,
    Column("item", Id, primary_key=True),
    Column("name", Text),
    Column("category", Text),
    Column("price", Double),
    Column("available", Boolean),
    Column("recommendable", Boolean),
)

# "transactions" counts the receipts written, "catalogue" the changes to items.
counters = Table(
    "counters",
    metadata,
    Column("name", Id, primary_key=True),
    Column("value", BigInteger, nullable=False),
)

models = Table(
    "models",
    metadata,
    Column("model", Id, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("active_version", Id),
    Column("switches", Integer, nullable=False),  # what a compare-and-set of the pointer compares
)

versions = Table(
    "versions",
    metadata,
    Column("model", Id, primary_key=True),
    Column("version", Id, primary_key=True),
    Column("created_us", BigInteger, nullable=False),
    Column("activated_us", BigInteger),
    Column("manifest", JSON, nullable=False),
)
