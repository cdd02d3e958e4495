"""An order file to transactions, stage by stage."""

from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl

from app.core.buyers import MIN_BUYERS
from app.core.errors import BadInput
from app.core.lines import LINES, NO_BUYER
from app.core.progress import Progress, no_progress
from app.importer import grouping, statuses
from app.importer.basket_rows import to_item_rows
from app.importer.conditions import apply_profile
from app.importer.fields import read_amounts, read_id, read_text, read_time, settle_prices, subtract_returned
from app.importer.formats.files import open_sheet
from app.importer.item_ids import ItemIds, resolve_items
from app.importer.options import FileOptions
from app.importer.order_ids import copy_order_ids, take_order_ids
from app.importer.orders import Orders
from app.importer.output import write_frames
from app.importer.profiles import recognise
from app.importer.roles import columns_of, find_order_roles, header_score, missing_role
from app.importer.sheet import Roles, Sheet
from app.importer.vocabulary import ORDER_HEADERS, bare_key

_FAULT = pl.col("fault")


def read_orders(
    path: Path,
    options: FileOptions,
    timezone: ZoneInfo,
    rejects: Path | None = None,
    progress: Progress = no_progress,
) -> Orders:
    """Refuses a file with a bad row, unless `rejects` names a file for the transactions that have one."""
    with open_sheet(path, options, header_score(options), _sheet_score) as opened:
        return read_order_sheet(opened, timezone, rejects, progress)


def read_order_sheet(
    opened: Sheet, timezone: ZoneInfo, rejects: Path | None = None, progress: Progress = no_progress
) -> Orders:
    sheet, roles = _find_columns(opened)
    sheet.load_roles(roles, progress)
    progress("Checking values", 0, 0)
    columns = sheet.describe(roles)
    _clean_rows(sheet, roles)
    item_ids = _read_items(sheet, roles)
    copy_order_ids(sheet)
    _read_fields(sheet, roles, timezone)
    tills = None
    if "transaction_id" not in roles:
        derived = f"(derived from {grouping.derive_ids(sheet, roles, timezone)})"
        columns = {"transaction_id": derived, **columns}
        tills = sheet.rows.select("transaction_id", "till").unique("transaction_id")
    rejected = _form_transactions(sheet, roles, timezone, rejects)
    items = _describe_items(sheet.rows, roles)
    order_ids = take_order_ids(sheet) if tills is None else None
    _finish_lines(sheet, roles)
    if sheet.rows.is_empty():
        raise BadInput(f"It has no rows to import: {dict(+sheet.aside) | {'rejected': rejected}}.")
    return Orders(
        profile=sheet.profile.name,
        columns=columns,
        rows=sheet.count,
        set_aside=dict(+sheet.aside),
        rejected=rejected,
        notes=sheet.notes,
        lines=sheet.rows,
        items=items,
        item_ids=item_ids,
        tills=tills,
        row_per_basket=sheet.source.nested,
        platform=sheet.profile.platform,
        order_ids=order_ids,
    )


def _find_columns(sheet: Sheet) -> tuple[Sheet, Roles]:
    """By the export's profile, or else by guessing. A basket per row becomes a new sheet, of item rows."""
    sheet.profile = recognise(sheet.headers, "orders")
    roles = find_order_roles(sheet)
    if (spread := to_item_rows(sheet, roles)) is not sheet:
        sheet, roles = spread, find_order_roles(spread)
    if "item" not in roles:
        hint = " and the others likewise, or add `--layout baskets` if each row is a basket"
        raise missing_role(sheet, "item", hint)
    return sheet, roles


def _clean_rows(sheet: Sheet, roles: Roles) -> None:
    """Set aside the rows that are no lines of an order, while their cells are still text."""
    grouping.drop_totals(sheet, roles)
    statuses.read_statuses(sheet, roles, {**sheet.profile.statuses, **sheet.options.statuses})
    grouping.carry_ids(sheet, roles)
    apply_profile(sheet)


def _form_transactions(sheet: Sheet, roles: Roles, timezone: ZoneInfo, rejects: Path | None) -> int:
    """Group the typed rows, keep one version of each transaction, and count the rejected rows."""
    grouping.group_rows(sheet, roles, timezone, statuses.is_return(roles))
    grouping.drop_old_versions(sheet, roles, statuses.is_return(roles))
    statuses.settle_refunds(sheet, roles)
    rejected = _reject(sheet, rejects)
    grouping.drop_overlap(sheet)
    return rejected


def _sheet_score(sheet: Sheet) -> int:
    """Orders, unlike a product list or a summary, say both what was bought and in which order or when."""
    keys = set(map(bare_key, sheet.headers))
    kinds = (("item", "name"), ("transaction_id", "time"))
    found = sum(any(keys & set(ORDER_HEADERS[role]) for role in roles) for roles in kinds)
    return 2 * found + (len(sheet.headers) > 1)


def _read_items(sheet: Sheet, roles: Roles) -> ItemIds:
    sheet.put("name", read_text(sheet, roles, "name"))
    item_ids = resolve_items(sheet, roles)
    # A row without an item may still carry the shopper and time of the rows below it.
    idle = pl.col("item").is_null() & _FAULT.is_null()
    if sheet.rows["item"].has_nulls() and "transaction_id" in roles:
        idle &= pl.col("item").count().over(map(str, roles["transaction_id"])) == 0
    sheet.set_aside(idle, "no item")
    if sheet.rows.is_empty():
        raise BadInput(f"It has no data rows with an item under {sheet.describe(roles)['item']!r}.")
    return item_ids


def _read_fields(sheet: Sheet, roles: Roles, timezone: ZoneInfo) -> None:
    for role in ("transaction_id", "store"):
        sheet.put(role, read_id(sheet, roles, role, timezone))
    _read_shoppers(sheet, roles, timezone)
    for role in ("till", "category"):
        sheet.put(role, read_text(sheet, roles, role))
    # Each text is let go as soon as it is read, to keep long files small.
    numbers = ("quantity", "returned_quantity", "price", "line_total", "status")
    _keep(sheet, roles, "time", "updated_at", *numbers)
    for role in ("time", "updated_at"):
        sheet.put(role, read_time(sheet, roles, role, timezone))
    _keep(sheet, roles, *numbers)
    for role, amounts in read_amounts(sheet, roles).items():
        sheet.put(role, amounts)
    _keep(sheet, roles, "status")


def _read_shoppers(sheet: Sheet, roles: Roles, timezone: ZoneInfo) -> None:
    sheet.put("shopper_id", read_id(sheet, roles, "shopper_id", timezone))
    if "email" in roles and sheet.rows["shopper_id"].has_nulls():
        shopper = pl.col("shopper_id")
        guest = (
            shopper.count().over("transaction_id") == 0 if "transaction_id" in roles else shopper.is_null()
        )
        sheet.put("email", read_id(sheet, roles, "email", timezone))
        sheet.rows = sheet.rows.with_columns(shopper_id=pl.when(guest).then("email").otherwise(shopper))
    if "shopper_id" in roles:
        guests = (
            sheet.rows[str(roles["shopper_id"][0])].filter(sheet.rows["shopper_id"].is_null()).drop_nulls()
        )
        if len(guests):
            sheet.notes.append(
                f"Rows with a guest marker such as {guests[0]!r} have no shopper: {len(guests):,}."
            )


def _finish_lines(sheet: Sheet, roles: Roles) -> None:
    """Leave `LINES`, with each transaction's rows together."""
    sheet.rows = sheet.rows.drop("line", "fault", "part", "till", "name", "category")
    statuses.apply_statuses(sheet, roles)
    if "updated_at" in roles:
        sheet.rows = sheet.rows.with_columns(pl.col("updated_at").max().over("entry"))
    sheet.set_aside(pl.col("item").is_null(), "no item")
    settle_prices(sheet, roles)
    subtract_returned(sheet, roles)
    if "time" in roles and (undated := sheet.rows["time"].null_count()):
        sheet.notes.append(f"Rows with no time count as old: {undated:,}.")
    entries = sheet.rows.select("entry")
    sheet.rows = sheet.rows.select(*LINES)
    if not entries["entry"].is_sorted():
        order = entries.select(pl.arg_sort_by("entry", maintain_order=True)).to_series()
        sheet.change_columns(lambda column: column.gather(order))


def _keep(sheet: Sheet, roles: Roles, *unread: str) -> None:
    spent = set(columns_of(roles)).difference(*(roles.get(role, []) for role in unread))
    sheet.rows = sheet.rows.drop([f"{index}{half}" for index in spent for half in ("", ":")], strict=False)


def _reject(sheet: Sheet, rejects: Path | None) -> int:
    """Whole transactions go, since a mended row imported alone would replace the rest of its basket."""
    if rejects is None:
        sheet.raise_faults(
            "Mend the file, or add `--rejects FILE` to import the rest and write such rows there."
        )
        return 0
    spoiled = sheet.rows.select(_FAULT.is_not_null().any().over("entry")).to_series()
    faults = sheet.rows.filter(spoiled).select(
        "row", _FAULT.cast(pl.String).fill_null("same transaction as a bad row")
    )
    write_frames(rejects, sheet.originals(faults), as_found=True)
    sheet.change_columns(lambda column: column.filter(~spoiled))
    return faults.height


def _describe_items(rows: pl.DataFrame, roles: Roles) -> pl.DataFrame | None:
    """Each item's commonest name and category, at best on lines with a buyer: the others carry remarks.

    An item that is called something else on every line gets no name, since those are customers' own words.
    `named_by` is the buyer of a name that has only one.
    """
    items = None
    is_adjustment = (pl.col("price") == 0).fill_null(False) & pl.col("shopper_id").is_null()
    buyer = pl.when(~is_adjustment).then(pl.coalesce("shopper_id", "transaction_id"))
    for field in (field for field in ("name", "category") if field in roles):
        lines = rows.lazy().drop_nulls(["item", field]).select("item", field, "row", buyer=buyer)
        code = pl.col("buyer").to_physical()
        texts = lines.group_by("item", field).agg(
            pl.len(),
            pl.col("row").max(),
            pl.col("buyer").first(ignore_nulls=True),
            several=code.min() != code.max(),
        )
        sole = pl.when(pl.col("several").ne_missing(True)).then(
            pl.col("buyer").cast(pl.String).fill_null(NO_BUYER)
        )
        best = (
            texts.filter((pl.col("len").max().over("item") > 1) | (pl.len().over("item") < MIN_BUYERS))
            .sort(pl.col("buyer").is_not_null(), "len", "row")
            .unique("item", keep="last")
            .select("item", field, *([sole.alias("named_by")] if field == "name" else []))
            .collect(engine="streaming")
            .cast(pl.String)
        )
        items = best if items is None else items.join(best, "item", "full", coalesce=True)
    return items
