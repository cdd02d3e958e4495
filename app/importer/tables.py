"""Labelled tables and lists of shoppers."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl
from numpy.typing import NDArray

from app.core.errors import BadInput
from app.core.lines import normalise_shoppers
from app.importer.formats.files import open_sheet
from app.importer.headers import distinct_names
from app.importer.options import FileOptions
from app.importer.roles import find_roles
from app.importer.sheet import TOTAL, Sheet
from app.importer.values.cells import Reader, by_value, is_one_of, matching
from app.importer.values.ids import unescape_id
from app.importer.values.times import as_iso, find_order, read_times
from app.importer.vocabulary import MISSING, NO_VALUE, ORDER_HEADERS, bare_key

_SHOPPER_HEADERS = {"shopper_id": (*ORDER_HEADERS["shopper_id"], "id")}
_MOSTLY = 0.9


def read_table(path: Path, options: FileOptions) -> dict[str, NDArray[Any]]:
    """Each column as float64 with NaN for missing, or as objects that are text or None."""
    with open_sheet(path, options, None, lambda sheet: len(sheet.headers) > 1) as sheet:
        indices = range(len(sheet.headers))
        sheet.load(indices)
        if not sheet.source.keyed:
            _drop_total(sheet)
        sheet.raise_faults()
        if sheet.rows.is_empty():
            raise BadInput("It has no data rows below the header.")
        numbers = sheet.number_reader(indices)
        names = distinct_names([re.sub(r"^'(?='*[-=+@])", "", header) for header in sheet.headers])
        columns = {
            names[index]: _typed(sheet, index, numbers)
            for index in indices
            if sheet.headers[index] or sheet.rows[str(index)].count()
        }
        sheet.raise_faults("Mend or empty such cells.")
    return {name: column.to_numpy(writable=True) for name, column in columns.items()}


def read_shopper_ids(path: Path, options: FileOptions) -> list[str]:
    """The distinct shoppers of a table, or of a bare list with one on each line."""
    with open_sheet(path, options, _names_shoppers, lambda sheet: _names_shoppers(sheet.headers)) as sheet:
        indices = find_roles(sheet, _SHOPPER_HEADERS).get("shopper_id")
        if indices is None:
            if len(sheet.headers) > 1:
                raise BadInput(f"No column among {sheet.headers[:30]} names shoppers. Call it shopper_id.")
            sheet.without_header()
        sheet.load(indices := indices or [0])
        sheet.set_aside(matching(sheet.rows[str(indices[0])], TOTAL), "total")
        ids = sheet.ids(indices[0], "shopper_id")
        sheet.raise_faults()
    return normalise_shoppers(ids).drop_nulls().unique(maintain_order=True).cast(pl.String).to_list()


def _names_shoppers(cells: list[str]) -> int:
    return any(bare_key(cell) in _SHOPPER_HEADERS["shopper_id"] for cell in cells)


def _drop_total(sheet: Sheet) -> None:
    """A last row of totals, unless "total" is one of the first column's ordinary values."""
    first = next((column for column in sheet.rows.select(pl.col(r"^\d+$")) if column.count()), None)
    if first is not None and (said := matching(first, TOTAL)).sum() == 1 and said[-1]:
        sheet.set_aside(said, "total")


def _typed(sheet: Sheet, index: int, numbers: Reader) -> pl.Series:
    text = pl.first()
    column = sheet.rows.select(str(index))
    distinct = column.unique().cast(pl.String).filter(text.is_not_null() & ~is_one_of(text, NO_VALUE))

    def holds(words: str) -> bool:
        return bool(distinct.select(is_one_of(text, words).all()).item())

    def amounts(texts: pl.DataFrame) -> pl.DataFrame:
        unknown = is_one_of(text, "[-+]?inf(inity)?|unknown|missing")
        return numbers(texts.select(pl.when(~unknown).then(text.str.replace(" ?%$", ""))))

    if distinct.height and holds("true|false"):
        value = pl.when(is_one_of(text, "true|false")).then(text.str.to_lowercase())
        return by_value(column, lambda texts: texts.select(value)).to_series().cast(pl.String)
    if not distinct.select(is_one_of(text, r"0\d+|[1-9]\d{15,}").any()).item():
        words = amounts(distinct)["problem"].str.starts_with("is not").sum()
        # Among many numbers a stray word is a slip; among a few, as in 1, 2, 3+, it is a category.
        if words == 0 or (words <= (1 - _MOSTLY) * distinct.height and not sheet.source.keyed):
            return sheet.read([index], amounts)
    if holds(r".*(\d+[-/. ]+\w+[-/., ]+\d+|[a-z]+ \d+,? \d{4}).*"):
        utc = ZoneInfo("UTC")
        # Dates that could be read two ways stay the categories that they were typed as.
        with suppress(BadInput):
            if not read_times(distinct, find_order(distinct.to_series()), utc)["problem"].count():
                return sheet.times([index], utc).to_frame().select(as_iso(pl.first(), utc)).to_series()
    value = pl.when(~is_one_of(text, MISSING)).then(unescape_id(text))
    return by_value(column, lambda texts: texts.select(value)).to_series().cast(pl.String)
