"""From the text of a product list's columns to an item's name, category, price and flags."""

import polars as pl

from app.core import limits
from app.importer.conditions import holds
from app.importer.fields import read_amounts, read_text
from app.importer.profiles import find, split_part
from app.importer.sale_prices import apply_sales
from app.importer.sheet import Roles, Sheet
from app.importer.values.cells import is_one_of
from app.importer.values.numbers import plain_numbers
from app.importer.vocabulary import IN_STOCK, NO_VALUE, NONE_LEFT, OUT_OF_STOCK


def read_fields(sheet: Sheet, roles: Roles, columns: dict[str, str]) -> None:
    """The headers that the profile reads for `price` and `available` are added to `columns`."""
    profile = sheet.profile
    for role in ("name", "category"):
        sheet.put(role, read_text(sheet, roles, role).cast(pl.String))
    if "price" in roles:
        sheet.put("price", read_amounts(sheet, roles)["price"])
        sheet.refuse(pl.col("price") < 0, pl.format("the price {} is negative", "price"))
        columns["price"] += "".join(f"+{sheet.headers[index]}" for index in apply_sales(sheet, roles))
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
