"""Lines to stored receipts and back. The one definition of a purchase is here."""

import orjson
import polars as pl

from app.core.lines import LINES
from app.core.times import UNDATED

_LINE = ("item", "quantity", "price")
_LINE_LIST = pl.List(pl.Struct({name: LINES[name] for name in _LINE}))
# Quantities are decimals, so 0.1 + 0.2 - 0.3 must come to nothing.
_DECIMALS = 9
_DECODED_AT_ONCE = 2_000


def net(lines: pl.DataFrame, key: str) -> pl.DataFrame:
    """Sum each transaction's lines by item, and mark the purchases. `key` tells transactions apart.

    A line at a negative price is a discount. It is summed apart, so it neither makes nor undoes a purchase.
    """
    quantity = pl.col("quantity")
    price = pl.col("price")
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
    """One row per transaction, in order of first appearance, as the database keeps it, and its line count.

    Columns beyond `LINES` are taken to belong to the whole transaction.
    """
    lines = lines.with_row_index("entry").with_columns(
        pl.col("entry").min().over("transaction_id"),
        time_us=pl.col("time").dt.epoch("us").fill_null(UNDATED),
        updated_us=pl.col("updated_at").dt.epoch("us"),
        cancelled=(pl.col("status") != "sale").fill_null(False),
    )
    shared = pl.exclude("entry", "time", "time_us", "updated_at", *_LINE)
    headers = lines.group_by("entry", maintain_order=True).agg(shared.first(), pl.col("time_us").min())
    packed = headers.hstack(_summaries(lines))
    returns = lines.filter(pl.col("quantity") < 0)
    if returns.is_empty():
        return packed.drop("entry").with_columns(returns=pl.lit(None, pl.String))
    later = (
        returns.join(headers.select("entry", ordered="time_us"), "entry")
        .filter(pl.col("time_us") != pl.col("ordered"))
        .sort("time_us", *_LINE)
        .group_by("entry")
        .agg(returns=pl.struct(*_LINE, "time_us"))
        .with_columns(returns=_as_json(pl.col("returns")))
    )
    return packed.join(later, "entry", "left", maintain_order="left").drop("entry")


def repack(receipts: pl.DataFrame) -> pl.DataFrame:
    """Work out again what follows from `lines` and `cancelled`, after a change to either."""
    return receipts.with_columns(_summaries(numbered_lines(receipts)))


def numbered_lines(receipts: pl.DataFrame) -> pl.DataFrame:
    """A row per line, with its receipt's place as `entry`."""
    return unpack(receipts.select("cancelled", "lines").with_row_index("entry"))


def as_time(name: str) -> pl.Expr:
    """A column of stored times as moments, and null for none."""
    return pl.when(pl.col(name) != UNDATED).then(name).cast(pl.Datetime("us", "UTC"))


def line_start(item: str) -> str:
    """The text that begins this item's lines in a receipt's JSON, and that stands nowhere else in it."""
    return f'{{"item":{orjson.dumps(item).decode()},'


def _summaries(lines: pl.DataFrame) -> pl.DataFrame:
    quantity = pl.col("quantity")
    # Sorted lines make equal receipts equal as text, however the file ordered them.
    lines = lines.select("entry", "cancelled", *_LINE).sort("entry", "item", "price", "quantity")
    summed = (
        net(lines, "entry")
        .with_columns(
            units=quantity * pl.col("purchased"), returned=(-quantity).clip(0) * ~pl.col("discount")
        )
        .group_by("entry")
        .agg(pl.col("units", "returned").sum(), purchase=pl.col("item").filter("purchased"))
    )
    return (
        lines.with_columns(line=pl.struct(*_LINE))
        .group_by("entry", maintain_order=True)
        .agg(lines=pl.col("line"), spend=(quantity * pl.col("price")).sum().round(_DECIMALS))
        .join(summed, "entry", "left", maintain_order="left")
        .select(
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
    # Decoding takes many times the text's memory, so a little at a time is smaller and also quicker.
    slices = (
        receipts.slice(start, _DECODED_AT_ONCE) for start in range(0, len(receipts) or 1, _DECODED_AT_ONCE)
    )
    decoded = pl.concat(some.lazy().select(pl.col("lines").str.json_decode(_LINE_LIST)) for some in slices)
    return receipts.with_columns(decoded.collect()).explode("lines", empty_as_null=False).unnest("lines")


def _as_json(values: pl.Expr) -> pl.Expr:
    # Polars encodes only structs, so the list is wrapped in one and cut out again.
    return pl.struct(values.alias("v")).struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")
