"""A product list to catalogue fields."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from app.core import limits
from app.core.errors import BadInput
from app.importer.conditions import apply_profile
from app.importer.formats.files import open_sheet
from app.importer.grouping import drop_totals
from app.importer.item_details import derived_roles, read_details
from app.importer.item_fields import read_fields
from app.importer.item_ids import StoredNames, has_only_names, named_items, read_item_ids
from app.importer.options import FileOptions
from app.importer.profiles import recognise
from app.importer.roles import find_roles, header_score, missing_role
from app.importer.sheet import Roles, Sheet
from app.importer.values.cells import tidied
from app.importer.values.lists import TAG_END
from app.importer.variants import FindGroups, link_variants, parent_columns
from app.importer.vocabulary import DETAIL_HEADERS, ITEM_HEADERS, count_known

_FIELDS = ("name", "category", "price", "available", "recommendable", *DETAIL_HEADERS)
_ITEM = pl.col("item")

FindNames = Callable[[Iterable[str]], StoredNames]
"""Gives the stored items that have one of these texts as their id or name."""


@dataclass(frozen=True)
class ItemList:
    profile: str | None
    columns: dict[str, str]
    rows: int
    set_aside: dict[str, int]
    notes: list[str]
    items: pl.DataFrame
    """A row per item, with the fields that the file has. A null says nothing, but an empty list does."""


def read_items(
    path: Path,
    options: FileOptions,
    find_names: FindNames = lambda _: {},
    find_groups: FindGroups = lambda _: {},
) -> ItemList:
    with open_sheet(
        path, options, header_score(options), lambda sheet: min(count_known(sheet.headers), 2)
    ) as sheet:
        return read_item_sheet(sheet, find_names, find_groups)


def read_item_sheet(sheet: Sheet, find_names: FindNames, find_groups: FindGroups = lambda _: {}) -> ItemList:
    sheet.profile = recognise(sheet.headers, "items")
    roles = find_roles(sheet, ITEM_HEADERS | DETAIL_HEADERS) | derived_roles(sheet)
    if "item" not in roles and not sheet.profile.name_parts:
        raise missing_role(sheet, "item")
    sheet.load_roles(roles)
    # A tag or a handle may be "total".
    drop_totals(sheet, {role: indices for role, indices in roles.items() if role in ITEM_HEADERS})
    apply_profile(sheet)
    _split_ids(sheet, roles)
    columns = sheet.describe(roles)
    if "group" not in sheet.options.columns and (parents := parent_columns(sheet)):
        columns |= sheet.describe({"group": [*parents, *roles.get("group", [])]})
    read_fields(sheet, roles, columns)
    read_details(sheet, roles)
    if not (fields := [field for field in _FIELDS if field in columns]):
        raise missing_role(sheet, "name", f", or likewise one of {', '.join(_FIELDS[1:])}")
    read_item_ids(sheet, roles)
    link_variants(sheet, roles, find_groups)
    _identify(sheet, roles, find_names)
    _settle_repeats(sheet, fields)
    if sheet.rows.is_empty():
        raise BadInput(f"It has no data rows with an item: {dict(+sheet.aside)}.")
    items = sheet.rows.select("item", *fields)
    if "tags" in fields:
        items = items.with_columns(pl.col("tags").str.split(TAG_END).list.filter(pl.element() != ""))
    return ItemList(sheet.profile.name, columns, sheet.count, dict(+sheet.aside), sheet.notes, items)


def _split_ids(sheet: Sheet, roles: Roles) -> None:
    """Where a cell lists the ids of a product's variants, each counts as a row."""
    if (separator := sheet.profile.item_separator) and "item" in roles:
        name = str(roles["item"][0])
        before = len(sheet.rows)
        rows = sheet.rows.with_columns(pl.col(name).cast(pl.String).str.split(separator))
        rows = rows.explode(name, empty_as_null=True).drop("row").with_row_index("row")
        sheet.rows = rows.with_columns(tidied(pl.col(name)).cast(pl.Categorical))
        sheet.count += len(rows) - before


def _identify(sheet: Sheet, roles: Roles, find_names: FindNames) -> None:
    """A row with no id joins the stored item with its product id, or else the one with its name."""
    only_names = has_only_names(sheet, roles)
    given = sheet.rows.select("item", "product_id", "name").cast(pl.String)
    if only_names:
        given = given.with_columns(item=pl.lit(None, pl.String), name=_ITEM)
    lacking = given.filter(_ITEM.is_null())
    stored = find_names({*lacking["product_id"].drop_nulls(), *lacking["name"].drop_nulls()})
    named = named_items(lacking["name"].drop_nulls(), stored)
    bearers = Counter(stored.values())

    def identity(product_id: str | None, name: str | None) -> str | None:
        if found := next((text for text in (product_id, name) if text in stored), named.get(name or "")):
            return found
        if name and not bearers[name] and (only_names or sheet.profile.sold_by_name):
            return name[: limits.ID_LENGTH]
        return product_id

    ids = [item or identity(product_id, name) for item, product_id, name in given.iter_rows()]
    sheet.put("item", pl.Series(ids, dtype=pl.String))
    unknown = _ITEM.is_null() & pl.col("fault").is_null()
    sheet.set_aside(unknown & given["name"].is_not_null(), "no id, and not one stored item of that name")
    sheet.set_aside(unknown, "no item")


def _settle_repeats(sheet: Sheet, fields: list[str]) -> None:
    """A platform lets variants and old drafts share an id, so there the first that is on sale wins.

    In any other list two rows that contradict each other are a slip. They may well differ in a guessed
    detail, as with a row for each picture or supplier.
    """
    if sheet.profile.name:
        name = pl.when(pl.col("name").n_unique().over("item") > 1).then("product_name").otherwise("name")
        sheet.rows = sheet.rows.with_columns(name=name)
        if "available" in fields:
            sheet.rows = sheet.rows.sort(~pl.col("available").fill_null(False), maintain_order=True)
    elif "tags" in fields:
        tags = pl.col("tags")
        sheet.rows = sheet.rows.with_columns(
            pl.when((tags != "") | (tags == "").all().over("item")).then(tags)
        )
    for field in fields:
        sheet.rows = sheet.rows.with_columns(first=pl.col(field).drop_nulls().first().over("item"))
        if not sheet.profile.name and (field in ITEM_HEADERS or field in sheet.options.columns):
            again = pl.format(f"item '{{}}' comes again with another {field}", "item")
            sheet.refuse(pl.col(field) != pl.col("first"), again)
        sheet.rows = sheet.rows.with_columns(pl.col("first").alias(field))
    sheet.raise_faults("Mend the file, or leave a field out, as in `--column price=`")
    sheet.set_aside(~_ITEM.is_first_distinct(), "repeated item")
    sheet.rows = sheet.rows.sort("row")
