"""An order file to transactions, with an account of how it was read."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl

from app import limits
from app.errors import BadInput
from app.intake import grouping
from app.intake.baskets import spread_baskets
from app.intake.fields import read_amounts, read_id, read_text, read_time, settle_prices
from app.intake.files import open_sheet
from app.intake.options import FileOptions
from app.intake.roles import (
    Roles,
    describe,
    find_order_roles,
    header_score,
    missing_role,
    note_unread,
    places_of,
)
from app.intake.sheet import Sheet
from app.intake.statuses import apply_statuses, drop_browsing
from app.intake.vocabulary import ORDER_HEADERS, bare_key
from app.lines import LINES
from app.output import write_frames
from app.progress import Progress, silent

BATCH_LINES = 250_000
_FAULT = pl.col("fault")


@dataclass(frozen=True)
class Orders:
    """Every one of the file's `rows` is a line, set aside, or rejected."""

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

    def batches(self, progress: Progress = silent) -> Iterator[pl.DataFrame]:
        """Whole transactions as `LINES`, in the order of the file."""
        starts = (
            self.lines["transaction_id"]
            .is_first_distinct()
            .arg_true()
            .append(pl.Series([self.lines.height], dtype=pl.UInt32))
        )
        start = 0
        while start < self.lines.height:
            end = starts[starts.search_sorted(min(start + BATCH_LINES, self.lines.height))]
            progress("Storing lines", start, self.lines.height)
            yield self.lines[start:end].cast(LINES)
            start = end
        progress("Merging with the store", 0, 0)

    def account(self) -> dict[str, Any]:
        """How the file was read, what became of its rows, and what it holds."""
        ids = pl.col("transaction_id")
        counted = self.lines.select(
            lines=pl.len(),
            transactions=ids.n_unique(),
            cancelled=ids.filter("cancelled").n_unique(),
            shoppers=pl.col("shopper_id").drop_nulls().n_unique(),
            items=pl.col("item").n_unique(),
            return_lines=(pl.col("quantity") < 0).sum(),
            first_time=pl.col("time").min(),
            last_time=pl.col("time").max(),
        )
        read = ("columns", "notes", "rows", "set_aside", "rejected")
        return {name: getattr(self, name) for name in read} | counted.row(0, named=True)

    def sample(self, size: int = 5) -> list[dict[str, object]]:
        """The first transactions, each with its first twenty lines under `items`."""
        line = pl.struct("item", "quantity", "price")
        shared = pl.col("shopper_id", "time", "store", "cancelled").first()
        head = self.lines.head(BATCH_LINES).cast(LINES).group_by("transaction_id", maintain_order=True)
        return head.agg(shared, items=line.head(20), lines=pl.len()).head(size).to_dicts()


def read_orders(
    path: Path,
    options: FileOptions,
    timezone: ZoneInfo,
    rejects: Path | None = None,
    progress: Progress = silent,
) -> Orders:
    """Refuses a file with a bad row, unless `rejects` names a file for the transactions that have one."""
    with open_sheet(path, options, header_score(options), _merit) as sheet:
        roles = find_order_roles(sheet)
        if (spread := spread_baskets(sheet, roles)) is not sheet:
            sheet, roles = spread, find_order_roles(spread)
        if "item" not in roles:
            raise missing_role(
                sheet, "item", " and the others likewise, or add --layout baskets if each row is a basket"
            )
        sheet.load(places_of(roles), progress, roles.get("time", []))
        progress("Checking values", 0, 0)
        columns = describe(sheet, roles)
        note_unread(sheet, roles)
        _read_fields(sheet, roles, timezone)
        if "transaction_id" not in roles:
            columns = {
                "transaction_id": f"(derived from {grouping.derive_ids(sheet, roles, timezone)})",
                **columns,
            }
        grouping.gather(sheet, roles, timezone)
        rejected = _reject(sheet, rejects)
        grouping.drop_overlap(sheet)
        items = _catalogue(sheet.rows, roles)
        sheet.rows = sheet.rows.drop("line", "fault", "part", "till", "name", "category")
        apply_statuses(sheet, roles.get("status", []))
        sheet.set_aside(pl.col("item").is_null(), "no item")
        settle_prices(sheet, roles)
        if sheet.rows.is_empty():
            raise BadInput(f"It has no rows to import: {dict(+sheet.aside) | {'rejected': rejected}}.")
    if "time" in roles and (undated := sheet.rows["time"].null_count()):
        sheet.notes.append(f"Rows with no time count as old: {undated:,}.")
    sheet.rows = sheet.rows.select("entry", *LINES)
    if not sheet.rows["entry"].is_sorted():
        order = sheet.rows.select(pl.arg_sort_by("entry", maintain_order=True)).to_series()
        sheet.change_columns(lambda column: column.gather(order))
    return Orders(
        columns, sheet.count, dict(+sheet.aside), rejected, sheet.notes, sheet.rows.drop("entry"), items
    )


def _merit(sheet: Sheet) -> int:
    """Orders, unlike a product list or a summary, say both what was bought and in which order or when."""
    keys = set(map(bare_key, sheet.headers))
    kinds = (("item", "name"), ("transaction_id", "time"))
    found = sum(any(keys & set(ORDER_HEADERS[role]) for role in roles) for roles in kinds)
    return 2 * found + (len(sheet.headers) > 1)


def _read_fields(sheet: Sheet, roles: Roles, timezone: ZoneInfo) -> None:
    grouping.drop_totals(sheet, roles)
    drop_browsing(sheet, roles.get("status", []))
    grouping.carry_ids(sheet, roles)
    item, name = read_id(sheet, roles, "item", timezone), read_text(sheet, roles, "name")
    if item.has_nulls() and "name" in roles:
        unnumbered = item.is_null() & name.is_not_null()
        if unnumbered.any():
            sheet.notes.append(f"Rows with no item id go by the item's name: {unnumbered.sum():,}.")
            item = item.fill_null(name.cat.slice(0, limits.ID_LENGTH).cast(pl.Categorical))
    sheet.rows = sheet.rows.with_columns(item=item, name=name)
    # A row without an item may still carry the shopper and time of the rows below it.
    idle = pl.col("item").is_null() & _FAULT.is_null()
    if item.has_nulls() and "transaction_id" in roles:
        idle &= pl.col("item").count().over(map(str, roles["transaction_id"])) == 0
    sheet.set_aside(idle, "no item")
    if sheet.rows.is_empty():
        raise BadInput(f"It has no data rows with an item under {describe(sheet, roles)['item']!r}.")

    for role in ("transaction_id", "shopper_id", "store"):
        sheet.put(role, read_id(sheet, roles, role, timezone))
    if "shopper_id" in roles:
        guests = (
            sheet.rows[str(roles["shopper_id"][0])].filter(sheet.rows["shopper_id"].is_null()).drop_nulls()
        )
        if len(guests):
            sheet.notes.append(
                f"Rows with a guest marker such as {guests[0]!r} have no shopper: {len(guests):,}."
            )
    for role in ("till", "category"):
        sheet.put(role, read_text(sheet, roles, role))
    # Each text is let go as soon as it is read, to keep long files small.
    _keep(sheet, roles, "time", "quantity", "price", "line_total", "status")
    sheet.put("time", read_time(sheet, roles, timezone))
    _keep(sheet, roles, "quantity", "price", "line_total", "status")
    for role, amounts in read_amounts(sheet, roles).items():
        sheet.put(role, amounts)
    _keep(sheet, roles, "status")


def _keep(sheet: Sheet, roles: Roles, *unread: str) -> None:
    spent = set(places_of(roles)).difference(*(roles.get(role, []) for role in unread))
    sheet.rows = sheet.rows.drop([f"{place}{half}" for place in spent for half in ("", ":")], strict=False)


def _reject(sheet: Sheet, rejects: Path | None) -> int:
    """Whole transactions go, since a mended row imported alone would replace the rest of its basket."""
    if rejects is None:
        sheet.raise_faults(
            "Mend the file, or add --rejects FILE to import the rest and write such rows there."
        )
        return 0
    spoiled = sheet.rows.select(_FAULT.is_not_null().any().over("entry")).to_series()
    faults = sheet.rows.filter(spoiled).select(
        "row", _FAULT.cast(pl.String).fill_null("same transaction as a bad row")
    )
    write_frames(rejects, sheet.originals(faults), as_found=True)
    sheet.change_columns(lambda column: column.filter(~spoiled))
    return faults.height


def _catalogue(rows: pl.DataFrame, roles: Roles) -> pl.DataFrame | None:
    """Each item's commonest name and category, since odd lines carry remarks such as "damaged"."""
    items = None
    for field in (field for field in ("name", "category") if field in roles):
        pairs = (
            rows.lazy().drop_nulls(["item", field]).group_by("item", field).agg(pl.len(), pl.col("row").max())
        )
        best = (
            pairs.sort("len", "row")
            .unique("item", keep="last")
            .select("item", field)
            .collect(engine="streaming")
            .cast(pl.String)
        )
        items = best if items is None else items.join(best, "item", "full", coalesce=True)
    return items
