"""The tables. A change here needs a migration; a test holds the two equal."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, MetaData, Table, Text

REVISION = "0002"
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
    Column("cancelled", Boolean, nullable=False),  # or unpaid: in either case no purchase
    Column("lines", Text, nullable=False),  # JSON: [{"item", "quantity", "price"}]
    # These four follow from the lines, and spare a request from reading them.
    Column("purchase", Text, nullable=False),  # JSON: the purchased items
    Column("spend", Double, nullable=False),
    Column("returned", Double, nullable=False),
    Column("units", Double, nullable=False),
    Column("status", Text),  # null until a source states one
    Column("updated_us", BigInteger),  # when the shop last changed the order, if it says
    Column("returns", Text),  # JSON: [{"item", "quantity", "price", "time_us"}], of those made later
    Column("position", Double),  # among baskets that have nothing but items, where it is not `arrival`
    # Each write has a random id. These are the one that made the row and the one that last changed it.
    Column("created_by", BigInteger),
    Column("written_by", BigInteger),
    Index("transactions_by_time", "time_us", "arrival"),
    Index("transactions_by_shopper", "shopper_id", "time_us", "arrival"),
)

CHANGEABLE = [
    name
    for name in transactions.columns.keys()  # noqa: SIM118
    if name not in ("transaction_id", "arrival", "position", "created_by")
]
"""The columns of a transaction that a later write may change."""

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
    Column("listed", Boolean),  # named by a catalogue file or a patch, and not only by orders
    Column("named_by", Text),  # a digest of the one buyer whose lines have this name; see item_names.py
    Column("revision", BigInteger),  # the "catalogue" counter when it last changed
    Column("group", Text),
    Column("tags", JSON(none_as_null=True)),  # a list of texts
    Column("cost", Double),
    Column("url", Text),
    Column("image", Text),
    Index("items_by_revision", "revision"),
)

# A merchandiser's rules.
rules = Table(
    "rules",
    metadata,
    Column("name", Id, primary_key=True),
    Column("rule", Text, nullable=False),  # JSON
)

# A product id or former id by which a file may still mean an item.
aliases = Table(
    "aliases",
    metadata,
    Column("alias", Id, primary_key=True),
    Column("item", Id, nullable=False),
)

# What the shop has said that its own status words mean.
statuses = Table(
    "statuses",
    metadata,
    Column("words", Id, primary_key=True),
    Column("meaning", Text, nullable=False),
)

# The header by which a platform's latest export named its orders, shoppers or items. Webhooks follow it.
export_columns = Table(
    "export_columns",
    metadata,
    Column("role", Id, primary_key=True),  # such as "shopify shopper_id"
    Column("header", Text, nullable=False),
)

# A platform's own ids of a stored transaction. A refund, a deletion or an erasure may carry no others.
platform_orders = Table(
    "platform_orders",
    metadata,
    Column("platform", Id, primary_key=True),
    Column("order_id", Id, primary_key=True),
    Column("transaction_id", Id, nullable=False),
    Column("number", Id),  # what the shop calls it, such as #1001
    Column("customer_id", Id),
    Column("signed", Boolean, nullable=False),  # whether a webhook has brought it, and not only an export
    Index("platform_orders_by_transaction", "transaction_id", "platform"),
    Index("platform_orders_by_customer", "customer_id"),
)

# Refunds that came before their order.
early_refunds = Table(
    "early_refunds",
    metadata,
    Column("platform", Id, primary_key=True),
    Column("order_id", Id, primary_key=True),
    Column("refund_id", Id, primary_key=True),
    Column("received_us", BigInteger, nullable=False),
    Column("refund", Text, nullable=False),  # JSON
)

# The newest that webhooks have said of each product and variant.
platform_products = Table(
    "platform_products",
    metadata,
    Column("platform", Id, primary_key=True),
    Column("product_id", Id, primary_key=True),
    Column("parent_id", Id),
    Column("inventory_id", Id),
    Column("sold_as", Id),  # its SKU, or else its name
    Column("product", Text, nullable=False),  # JSON
    Index("platform_products_by_parent", "platform", "parent_id"),
    Index("platform_products_by_inventory", "platform", "inventory_id"),
    Index("platform_products_by_sku", "sold_as", "platform"),
)

stock_levels = Table(
    "stock_levels",
    metadata,
    Column("inventory_id", Id, primary_key=True),
    Column("location_id", Id, primary_key=True),  # empty in a row that says only whether stock is tracked
    Column("available", Double),  # null if it is not
    Column("updated_us", BigInteger, nullable=False),
    Column("sent_us", BigInteger, nullable=False),
    Index("stock_levels_by_location", "location_id"),
)

# How many of each platform's webhooks had each result.
deliveries = Table(
    "deliveries",
    metadata,
    Column("platform", Id, primary_key=True),
    Column("result", Id, primary_key=True),
    Column("total", BigInteger, nullable=False),
    Column("last_us", BigInteger, nullable=False),
    Column("cause", Text),  # of the last
)

imports = Table(
    "imports",
    metadata,
    Column("import_id", BigInteger, primary_key=True, autoincrement=False),
    Column("write_id", BigInteger, nullable=False),
    Column("kind", Text, nullable=False),  # orders or items
    Column("file", Text, nullable=False),
    Column("created_us", BigInteger, nullable=False),
    Column("undone", Boolean, nullable=False),
    Column("counts", JSON, nullable=False),
    Column("written", BigInteger, nullable=False),  # how many transactions it made or changed
    Column("entries", Text, nullable=False),  # JSON: {table: {key: [row before, row after]}}
)

# The transactions that an import changed, as they were before. Those that it made need no record.
undo_transactions = Table(
    "undo_transactions",
    metadata,
    Column("transaction_id", Id, primary_key=True),
    Column("write_id", BigInteger, primary_key=True, autoincrement=False),
    *(Column(c.name, c.type, nullable=c.nullable) for c in transactions.c if c.name in CHANGEABLE),
)

# "transactions" counts the receipts written or deleted, "arrivals" all that came, and "catalogue" the changes
# to items and "rules" those to rules. "deleted_items", "jobs", "imports", "undos" and "erasures" count what
# they say, and "wiped" the erasures of which SQLite's files hold no trace. "salt" is random and never moves.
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
    # When someone chose the active version, or its job began. An older decision never overrides a newer.
    Column("decided_us", BigInteger, nullable=False),
)

versions = Table(
    "versions",
    metadata,
    Column("model", Id, primary_key=True),
    Column("version", Id, primary_key=True),
    Column("created_us", BigInteger, nullable=False),
    Column("replaced", Id),  # the training that was active before this one: where a rollback leads
    Column("manifest", JSON, nullable=False),
    Column("refresh_of", Id),  # for a refresh, the training whose networks it has
    Column("scheduled", Boolean),  # true for a training that nobody asked for
)

keys = Table(
    "keys",
    metadata,
    Column("key_id", Id, primary_key=True),
    Column("digest", Id, nullable=False),
    Column("name", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("rate", Integer),  # requests a second
    Column("created_us", BigInteger, nullable=False),
    Column("revoked_us", BigInteger),
    Column("signing_secret", Text),  # of a public key, for shopper tokens
)

# What may not be stored again: salted digests of erased shoppers, of their transactions, and of the
# orders that a platform has deleted.
erasures = Table(
    "erasures",
    metadata,
    Column("digest", Id, primary_key=True),
    Column("until_us", BigInteger, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("job_id", BigInteger, primary_key=True, autoincrement=False),
    Column("state", Text, nullable=False),  # queued, running, succeeded, rejected, failed or cancelled
    Column("plan", JSON, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("created_us", BigInteger, nullable=False),
    Column("started_us", BigInteger),
    Column("finished_us", BigInteger),
    Column("free_us", BigInteger, nullable=False),  # when a lease or the pause before a retry ends
    Column("progress", JSON),
    Column("models", JSON),
    Column("error", Text),
    Column("changes", BigInteger),  # to transactions and items, counted when the job was queued
    Column("schedule", Text),  # the one that queued it: refresh, daily or every. Null if someone asked
    Index("jobs_by_state", "state"),
)
