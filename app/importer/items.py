"""A product list to catalogue fields."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from app.core import limits
from app.core.errors import BadInput
from app.importer.conditions import apply_profile, holds
from app.importer.fields import read_amounts, read_text
from app.importer.formats.files import open_sheet
from app.importer.grouping import drop_totals
from app.importer.item_ids import StoredNames, has_only_names, named_items, read_item_ids
from app.importer.options import FileOptions
from app.importer.profiles import find, recognise, split_part
from app.importer.roles import find_roles, header_score, missing_role
from app.importer.sheet import Roles, Sheet
from app.importer.values.cells import is_one_of, tidied
from app.importer.values.numbers import plain_numbers
from app.importer.vocabulary import IN_STOCK, ITEM_HEADERS, NO_VALUE, NONE_LEFT, OUT_OF_STOCK, count_known

_FIELDS = ("name", "category", "price", "available", "recommendable")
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
    """A row per item, with the fields that the file has. A null says nothing."""


def read_items(path: Path, options: FileOptions, find_names: FindNames = lambda _: {}) -> ItemList:
    with open_sheet(
        path, options, header_score(options), lambda sheet: min(count_known(sheet.headers), 2)
    ) as sheet:
        return read_item_sheet(sheet, find_names)


def read_item_sheet(sheet: Sheet, find_names: FindNames) -> ItemList:
    sheet.profile = recognise(sheet.headers, "items")
    roles = find_roles(sheet, ITEM_HEADERS)
    if "item" not in roles and not sheet.profile.name_parts:
        raise missing_role(sheet, "item")
    sheet.load_roles(roles)
    drop_totals(sheet, roles)
    apply_profile(sheet)
    _split_ids(sheet, roles)
    columns = sheet.describe(roles)
    _read_fields(sheet, roles, columns)
    if not (fields := [field for field in _FIELDS if field in columns]):
        raise missing_role(sheet, "name", ", or likewise the category, price, available or recommendable")
    _identify(sheet, roles, find_names)
    _settle_repeats(sheet, fields)
    if sheet.rows.is_empty():
        raise BadInput(f"It has no data rows with an item: {dict(+sheet.aside)}.")
    items = sheet.rows.select("item", *fields)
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


def _read_fields(sheet: Sheet, roles: Roles, columns: dict[str, str]) -> None:
    """The headers that the profile reads for `available` are added to `columns`."""
    profile = sheet.profile
    for role in ("name", "category"):
        sheet.put(role, read_text(sheet, roles, role).cast(pl.String))
    if "price" in roles:
        sheet.put("price", read_amounts(sheet, roles)["price"])
        sheet.refuse(pl.col("price") < 0, pl.format("the price {} is negative", "price"))
    for role in (role for role in ("available", "recommendable") if role in roles):
        sheet.put(role, sheet.read(roles[role], _read_flags))
    if profile.category_pattern:
        sheet.put("category", sheet.rows["category"].str.extract(profile.category_pattern))
    sheet.put("product_name", sheet.rows["name"])
    if profile.name_parts and "name" not in sheet.options.columns:
        parts = [
            before
            + read_text(sheet, {"name": find(sheet.headers, header)[:1]}, "name").cast(pl.String)
            + after
            for before, header, after in map(split_part, profile.name_parts)
            if find(sheet.headers, header)
        ]
        whole = pl.select(pl.concat_str(parts, ignore_nulls=True).str.head(limits.TEXT_LENGTH)).to_series()
        sheet.rows = sheet.rows.with_columns(name=pl.when(pl.col("name").is_not_null()).then(whole))
    for condition in profile.unavailable if "available" not in sheet.options.columns else ():
        if (met := holds(sheet, condition)) is not None:
            so_far = pl.col("available") if "available" in columns else pl.lit(None, pl.Boolean)
            sheet.rows = sheet.rows.with_columns(available=pl.min_horizontal(so_far, pl.lit(~met)))
            header = sheet.headers[find(sheet.headers, next(iter(condition)))[0]]
            columns["available"] = f"{columns.get('available', '')}+{header}".removeprefix("+")


def _identify(sheet: Sheet, roles: Roles, find_names: FindNames) -> None:
    """A row with no id joins the stored item with its product id, or else the one with its name."""
    read_item_ids(sheet, roles)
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

    In any other list two rows that contradict each other are a slip.
    """
    if sheet.profile.name:
        name = pl.when(pl.col("name").n_unique().over("item") > 1).then("product_name").otherwise("name")
        sheet.rows = sheet.rows.with_columns(name=name)
        if "available" in fields:
            sheet.rows = sheet.rows.sort(~pl.col("available").fill_null(False), maintain_order=True)
    for field in fields:
        sheet.rows = sheet.rows.with_columns(first=pl.col(field).drop_nulls().first().over("item"))
        if not sheet.profile.name:
            again = pl.format(f"item '{{}}' comes again with another {field}", "item")
            sheet.refuse(pl.col(field) != pl.col("first"), again)
        sheet.rows = sheet.rows.with_columns(pl.col("first").alias(field))
    sheet.raise_faults("Mend the file, or leave a field out, as in `--column price=`")
    sheet.set_aside(~_ITEM.is_first_distinct(), "repeated item")
    sheet.rows = sheet.rows.sort("row")


def _read_flags(texts: pl.DataFrame) -> pl.DataFrame:
    """Yes or no, or a stock count."""
    texts = plain_numbers(texts.to_series().str.replace(r"^https?://schema\.org/", "")).to_frame()
    text = pl.first()
    value = (
        pl.when(is_one_of(text, rf"{OUT_OF_STOCK}|{NONE_LEFT}"))
        .then(False)
        .when(is_one_of(text, rf"{IN_STOCK}|[\d.]+\+?"))
        .then(True)
    )
    unclear = value.is_null() & text.is_not_null() & ~is_one_of(text, NO_VALUE)
    return texts.select(value=value, problem=pl.when(unclear).then(pl.lit("is neither yes nor no")))
