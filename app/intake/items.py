"""A product list to catalogue fields."""

from dataclasses import dataclass
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl

from app.errors import BadInput
from app.intake.cells import is_one_of
from app.intake.fields import read_amounts, read_id, read_text
from app.intake.files import open_sheet
from app.intake.grouping import drop_totals
from app.intake.options import FileOptions
from app.intake.roles import describe, find_roles, header_score, missing_role, note_unread, places_of
from app.intake.vocabulary import ITEM_HEADERS, NO, NO_VALUE, YES, count_known


@dataclass(frozen=True)
class ItemList:
    columns: dict[str, str]
    rows: int
    set_aside: dict[str, int]
    notes: list[str]
    items: pl.DataFrame
    """A row per item, with the fields that the file has. A null says nothing."""


def read_items(path: Path, options: FileOptions) -> ItemList:
    with open_sheet(
        path, options, header_score(options), lambda sheet: min(count_known(sheet.headers), 2)
    ) as sheet:
        roles = find_roles(sheet, ITEM_HEADERS)
        if "item" not in roles:
            raise missing_role(sheet, "item")
        if len(roles) == 1:
            raise missing_role(sheet, "name", ", or likewise the category, price, available or recommendable")
        note_unread(sheet, roles)
        sheet.load(places_of(roles))
        drop_totals(sheet, roles)
        fields = {"item": read_id(sheet, roles, "item", ZoneInfo("UTC"))}
        for role in list(roles)[1:]:
            if role == "price":
                fields[role] = read_amounts(sheet, roles)["price"]
            elif role in ("name", "category"):
                fields[role] = read_text(sheet, roles, role)
            else:
                fields[role] = sheet.read(roles[role], _read_flags)
        sheet.rows = sheet.rows.with_columns(**fields)
        sheet.set_aside(pl.col("item").is_null() & pl.col("fault").is_null(), "no item")
        for role in list(roles)[1:]:
            sheet.rows = sheet.rows.with_columns(first=pl.col(role).drop_nulls().first().over("item"))
            again = pl.format(f"item '{{}}' comes again with another {role}", "item")
            sheet.refuse(pl.col(role) != pl.col("first"), again)
            sheet.rows = sheet.rows.with_columns(pl.col("first").alias(role))
        if "price" in roles:
            sheet.refuse(pl.col("price") < 0, pl.format("the price {} is negative", "price"))
        sheet.raise_faults("Mend the file, or leave a field out, as in --column price=")
        sheet.set_aside(~pl.col("item").is_first_distinct(), "repeated item")
        if sheet.rows.is_empty():
            raise BadInput("It has no data rows with an item.")
    items = sheet.rows.select(list(roles)).cast({pl.Categorical: pl.String})
    return ItemList(describe(sheet, roles), sheet.count, dict(+sheet.aside), sheet.notes, items)


def _read_flags(texts: pl.DataFrame) -> pl.DataFrame:
    text = pl.first()
    value = pl.when(is_one_of(text, rf"{YES}|[1-9]\d*")).then(True).when(is_one_of(text, NO)).then(False)
    unclear = value.is_null() & text.is_not_null() & ~is_one_of(text, NO_VALUE)
    return texts.select(value=value, problem=pl.when(unclear).then(pl.lit("is neither yes nor no")))
