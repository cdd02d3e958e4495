"""A file's transactions, with an account of how it was read."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl

from app.core.lines import LINES, normalise_shoppers
from app.core.progress import Progress, no_progress
from app.importer.item_ids import ItemIds

BATCH_LINES = 125_000


@dataclass(frozen=True)
class Orders:
    """Every one of the file's `rows` is a line, set aside, or rejected."""

    profile: str | None
    """The known export that it was read as."""
    columns: dict[str, str]
    """What each role was read from."""
    rows: int
    set_aside: dict[str, int]
    rejected: int
    notes: list[str]
    lines: pl.DataFrame
    """`LINES` with categories for texts, each transaction's rows together."""
    items: pl.DataFrame | None
    """Names and categories for the catalogue."""
    item_ids: ItemIds
    tills: pl.DataFrame | None
    """Each transaction's till, in a file that has no order ids. None in one that has."""
    row_per_basket: bool
    platform: str | None = None
    order_ids: pl.DataFrame | None = None
    """Each transaction's `order_id` on that platform, and its `number` there, as far as the file has them."""

    def names(self) -> dict[str, str | None]:
        if self.items is None or "name" not in self.items:
            return {}
        return dict(self.items.select("item", "name").rows())

    def with_items(self, ids: Mapping[str, str]) -> Self:
        """With some items under other ids."""
        if not ids:
            return self
        item = pl.col("item").cast(pl.String).replace(ids)
        items = None if self.items is None else self.items.with_columns(item)
        return replace(self, lines=self.lines.with_columns(item.cast(pl.Categorical)), items=items)

    def with_transactions(self, ids: Mapping[str, str]) -> Self:
        """With some transactions under other ids."""
        if not ids:
            return self
        renamed = pl.col("transaction_id").cast(pl.String).replace(ids).cast(pl.Categorical)
        return replace(self, lines=self.lines.with_columns(renamed))

    def batches(self, progress: Progress = no_progress) -> Iterator[pl.DataFrame]:
        """Whole transactions as `LINES`, in the order of the file."""
        starts = self.lines["transaction_id"].is_first_distinct().arg_true()
        starts.append(pl.Series([self.lines.height], dtype=pl.UInt32))
        start = 0
        while start < self.lines.height:
            end = starts[starts.search_sorted(min(start + BATCH_LINES, self.lines.height))]
            progress("Storing lines", start, self.lines.height)
            yield self.lines[start:end].cast(LINES)
            start = end
        progress("Merging with the database", 0, 0)

    def summary(self) -> dict[str, Any]:
        """How the file was read, what became of its rows, and what it holds."""
        ids = pl.col("transaction_id")
        counted = self.lines.select(
            lines=pl.len(),
            transactions=ids.n_unique(),
            cancelled=ids.filter(pl.col("status") == "cancelled").n_unique(),
            unpaid=ids.filter(pl.col("status") == "unpaid").n_unique(),
            shoppers=normalise_shoppers(self.lines["shopper_id"].drop_nulls().unique()).n_unique(),
            items=pl.col("item").n_unique(),
            return_lines=(pl.col("quantity") < 0).sum(),
            first_time=pl.col("time").min(),
            last_time=pl.col("time").max(),
        )
        read = ("profile", "columns", "notes", "rows", "set_aside", "rejected")
        return {name: getattr(self, name) for name in read} | counted.row(0, named=True)

    def sample(self, size: int = 5) -> list[dict[str, object]]:
        """The first transactions, each with its first twenty lines under `items`."""
        head = self.lines.head(BATCH_LINES).cast(LINES)
        head = head.filter(pl.col("transaction_id").rle_id() < size)
        head = head.with_columns(
            normalise_shoppers(head["shopper_id"]),
            pl.col("status").fill_null("sale"),
            name=pl.col("item").replace_strict(self.names(), default=None, return_dtype=pl.String),
        )
        shared = pl.col("shopper_id", "time", "store", "status").first()
        return (
            head.group_by("transaction_id", maintain_order=True)
            .agg(shared, items=pl.struct("item", "name", "quantity", "price").head(20), lines=pl.len())
            .with_columns(cancelled=pl.col("status") != "sale")
            .to_dicts()
        )
