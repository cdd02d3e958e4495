"""Stored receipts to the arrays that trainers take."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from app.arrays import Ints, offsets
from app.ledger import Ledger, Sales
from app.lines import LINES
from app.store.receipts import net, pack, unpack
from app.times import as_days


def sales_of_receipts(batches: Iterable[pl.DataFrame]) -> Sales:
    """Takes at least one batch, oldest first. Only one batch's text is held at a time."""
    heads, bought, count = [], [], 0
    for batch in batches:
        batch = batch.filter(~pl.col("cancelled")).with_row_index("entry", count)
        count += len(batch)
        heads.append(batch.select("time_us", "shopper_id", "store", "spend", "returned", "units"))
        purchased = net(unpack(batch.select("entry", "cancelled", "lines")), "entry").filter("purchased")
        amounts = pl.col("quantity", "price").cast(pl.Float32)
        bought.append(purchased.select("entry", pl.col("item").cast(pl.Categorical), amounts))
    head, lines = pl.concat(heads), pl.concat(bought)
    items, item_codes = _coded(lines["item"])
    stores, store_codes = _coded(head["store"])
    ledger = Ledger(
        day=as_days(head["time_us"].to_numpy()),
        shopper=_coded(head["shopper_id"])[1],
        store=store_codes,
        spend=head["spend"].to_numpy(writable=True),
        returned=head["returned"].to_numpy(writable=True),
        units=head["units"].to_numpy(writable=True),
        starts=offsets(np.bincount(lines["entry"].to_numpy(), minlength=count)),
        items=item_codes,
    )
    quantities, prices = (lines[name].to_numpy(writable=True) for name in ("quantity", "price"))
    return Sales(ledger, items, stores, quantities, prices)


def sales_of_lines(lines: pl.DataFrame) -> Sales:
    """What training would read after these lines were stored. Only `transaction_id` and `item` are needed."""
    defaults = {"quantity": 1}
    complete = lines.with_columns(
        (pl.col(name) if name in lines.columns else pl.lit(defaults.get(name))).cast(kind).alias(name)
        for name, kind in LINES.items()
    )
    return sales_of_receipts([pack(complete).sort("time_us", maintain_order=True)])


def _coded(texts: pl.Series) -> tuple[list[str], Ints]:
    names = texts.drop_nulls().unique().cast(pl.String).sort()
    codes = texts.cast(pl.Enum(names)).to_physical().cast(pl.Int32).fill_null(-1)
    return names.to_list(), codes.to_numpy(writable=True)
