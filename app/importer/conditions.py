"""A profile's rules, applied to the rows of a sheet."""

import re

import polars as pl

from app.importer.profiles import Condition, find
from app.importer.sheet import Sheet
from app.importer.values.cells import by_value, is_one_of
from app.importer.values.numbers import plain_numbers
from app.importer.vocabulary import NO, NONE_LEFT, YES

_PATTERNS = {"@yes": YES, "@no": NO, "@none_left": NONE_LEFT}


def holds(sheet: Sheet, condition: Condition) -> pl.Series | None:
    """Null for a row whose first cell is empty and fails, and None for a file without that column."""
    tests = [
        (index, pattern) for header, pattern in condition.items() for index in find(sheet.headers, header)
    ]
    first = find(sheet.headers, next(iter(condition)))
    if not first:
        return None

    def read(texts: pl.DataFrame) -> pl.DataFrame:
        texts = pl.DataFrame([plain_numbers(column) for column in texts])
        met = pl.all_horizontal(
            is_one_of(
                pl.col(str(index)).fill_null(""), re.sub(r"@\w+", lambda name: _PATTERNS[name[0]], pattern)
            )
            for index, pattern in tests
        )
        return texts.select(pl.when(met | pl.col(str(first[0])).is_not_null()).then(met))

    return by_value(sheet.rows.select(str(index) for index, _ in tests), read).to_series()


def apply_profile(sheet: Sheet) -> None:
    """Give each row its product's cells, set aside the rows to skip, and empty the cells that say nothing."""
    profile = sheet.profile
    for product in find(sheet.headers, profile.product)[:1] if profile.product else ():
        shared = {
            str(index): pl.col(str(index)).forward_fill()
            for index in find(sheet.headers, *profile.product_columns)
        }
        for index in find(sheet.headers, profile.gallery) if profile.gallery else ():
            shared[str(index)] = pl.col(str(index)).drop_nulls().first()
        alone = pl.col(str(product)).is_null()
        sheet.rows = sheet.rows.with_columns(
            pl.when(alone).then(name).otherwise(cell.over(str(product))) for name, cell in shared.items()
        )
    for reason, condition in profile.skip.items():
        if (met := holds(sheet, condition)) is not None:
            sheet.set_aside(met & sheet.rows["fault"].is_null(), reason)
    if profile.blank:
        cells = pl.selectors.categorical() & pl.selectors.digit()
        sheet.rows = sheet.rows.with_columns(pl.when(~cells.as_expr().is_in(profile.blank)).then(cells))
