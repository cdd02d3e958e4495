"""Lines to stored receipts and back. The one definition of a purchase is here."""

import polars as pl

from app.lines import LINES
from app.times import UNDATED

_LINE_LIST = pl.List(pl.Struct({name: LINES[name] for name in ("item", "quantity", "price")}))
# Quantities are decimals, so 0.1 + 0.2 - 0.3 must come to nothing.
_DECIMALS = 9


def net(lines: pl.DataFrame, key: str) -> pl.DataFrame:
    """Sum each transaction's lines by item, and mark the purchases. `key` tells transactions apart.

    A line at a negative price is a discount. It is summed apart, so it neither makes nor undoes a purchase.
    """
    quantity, price = pl.col("quantity"), pl.col("price")
    return (
        lines.lazy()
        .with_columns(
            discount=(price < 0).fill_null(False),
            value=quantity * price,
            priced=pl.when(price.is_not_null()).then(quantity),
        )
        .group_by(key, "item", "discount", maintain_order=True)
        .agg(
            pl.col("quantity", "value", "priced").sum(),
            pl.col("cancelled").first(),
            low=price.min(),
            high=price.max(),
        )
        .with_columns(pl.col("quantity", "priced").round(_DECIMALS))
        .select(
            key,
            "item",
            "discount",
            "quantity",
            price=pl.when((pl.col("low") == pl.col("high")) | (pl.col("priced") == 0))
            .then("high")
            .otherwise((pl.col("value") / pl.col("priced")).clip("low", "high").round(_DECIMALS)),
            purchased=(quantity > 0) & ~pl.col("discount") & ~pl.col("cancelled"),
        )
        .collect()
    )


def pack(lines: pl.DataFrame) -> pl.DataFrame:
    """One row per transaction, in order of first appearance, as the store keeps it, and its line count."""
    quantity = pl.col("quantity")
    # Sorted lines make equal receipts equal as text, however the file ordered them.
    lines = lines.with_row_index("entry").with_columns(pl.col("entry").min().over("transaction_id"))
    lines = lines.sort("entry", "item", "price", "quantity")
    summed = (
        net(lines, "entry")
        .with_columns(
            units=quantity * pl.col("purchased"), returned=(-quantity).clip(0) * ~pl.col("discount")
        )
        .group_by("entry")
        .agg(pl.col("units", "returned").sum(), purchase=pl.col("item").filter("purchased"))
    )
    return (
        lines.with_columns(line=pl.struct("item", "quantity", "price"))
        .group_by("entry", maintain_order=True)
        .agg(
            pl.col("transaction_id", "shopper_id", "time", "store", "cancelled").first(),
            lines=pl.col("line"),
            spend=(quantity * pl.col("price")).sum().round(_DECIMALS),
        )
        .join(summed, "entry", "left", maintain_order="left")
        .select(
            "transaction_id",
            "shopper_id",
            pl.col("time").dt.epoch("us").fill_null(UNDATED).alias("time_us"),
            "store",
            "cancelled",
            _as_json(pl.col("lines")).alias("lines"),
            _as_json(pl.col("purchase")).alias("purchase"),
            "spend",
            "returned",
            "units",
            pl.col("lines").list.len().alias("line_count"),
        )
    )


def unpack(receipts: pl.DataFrame) -> pl.DataFrame:
    """A row per line of these receipts, keeping their other columns."""
    return (
        receipts.with_columns(pl.col("lines").str.json_decode(_LINE_LIST))
        .explode("lines", empty_as_null=False)
        .unnest("lines")
    )


def _as_json(values: pl.Expr) -> pl.Expr:
    # Polars encodes only structs, so the list is wrapped in one and cut out again.
    return pl.struct(values.alias("v")).struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")
