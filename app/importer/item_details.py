"""An item's group, tags, cost, link and picture, from a product list's columns or its profile.

A list is of use without these. So a cell that cannot be read is left out with a note, and refuses the file
only in a column that the user has named.
"""

from collections.abc import Sequence
from functools import partial

import polars as pl

from app.core import limits
from app.importer.conditions import holds
from app.importer.profiles import Source, find
from app.importer.sheet import Roles, Sheet
from app.importer.values.cells import Reader, by_value, is_one_of
from app.importer.values.ids import read_ids, unescape_id
from app.importer.values.lists import first_link, read_tags
from app.importer.vocabulary import DETAIL_HEADERS, MISSING, NO_ITEM

_VALUE = pl.col("value")
_NO_PROBLEM = pl.lit(None, pl.String)


def derived_roles(sheet: Sheet) -> Roles:
    """The columns from which the profile derives each role that the user has not named."""
    found = {
        role: find(sheet.headers, *(source["header"] for source in sources))
        for role, sources in sheet.profile.derived.items()
        if role not in sheet.options.columns
    }
    return {role: indices for role, indices in found.items() if indices}


def derive(sheet: Sheet, sources: Sequence[Source]) -> pl.Series:
    """For each row, the text of the first source that gives one."""
    texts = []
    for source in sources:
        before, _, after = source.get("text", "{}").partition("{}")
        met = holds(sheet, source["when"]) if "when" in source else True
        if met is None:
            continue
        for index in find(sheet.headers, source["header"]):
            cell = pl.when(met).then(unescape_id(pl.col(str(index)).cast(pl.String)))
            texts.append(before + cell.str.extract(source.get("pattern", "(?s)(.+)")) + after)
    return sheet.rows.with_columns(text=pl.coalesce(*texts, pl.lit(None, pl.String)))["text"]


def read_details(sheet: Sheet, roles: Roles) -> None:
    """Put each that the file has. An empty text in `tags` says that the item has none."""
    derived = derived_roles(sheet)
    for role in (role for role in DETAIL_HEADERS if role in roles):
        if role in derived:
            texts = derive(sheet, sheet.profile.derived[role])
        else:
            texts = _cells(sheet, roles[role], ", " if role == "tags" else " / ")
        reader = _read_label if role == "group" and role in derived else _reader(sheet, roles, role)
        found = by_value(texts.to_frame(), reader)
        problems = found["problem"].cast(pl.String)
        if problems.count():
            _report(sheet, roles, role, "'" + texts.str.head(80) + "' " + problems)
        values = found.select(pl.when(pl.col("problem").is_null()).then(_VALUE)).to_series()
        sheet.put(role, values.cast(pl.Float64 if role == "cost" else pl.String))


def read_references(sheet: Sheet, texts: pl.DataFrame) -> pl.DataFrame:
    """A `Reader` of ids that name a product. A database writes 0 for a row with no parent."""
    ids = read_ids(texts, "item", sheet.options.verbatim_ids or sheet.source.verbatim)
    return ids.with_columns(_VALUE.replace("0", None))


def _cells(sheet: Sheet, indices: list[int], separator: str) -> pl.Series:
    cells = (pl.col(str(index)).cast(pl.String) for index in indices)
    filled = (pl.when(~is_one_of(cell, NO_ITEM)).then(cell) for cell in cells)
    joined = pl.concat_str(filled, separator=separator, ignore_nulls=True)
    return sheet.rows.select(joined.replace("", None)).to_series()


def _reader(sheet: Sheet, roles: Roles, role: str) -> Reader:
    if role == "group":
        return partial(read_references, sheet)
    if role == "tags":
        return lambda texts: read_tags(texts.select(unescape_id(pl.first())), bool(sheet.profile.name))
    if role == "cost":
        return partial(_read_costs, sheet.number_reader([*roles.get("price", []), *roles["cost"]]))
    return partial(_read_links, first=role == "image", named=role in sheet.options.columns)


def _read_label(texts: pl.DataFrame) -> pl.DataFrame:
    return texts.select(value=pl.first().str.head(limits.TEXT_LENGTH), problem=_NO_PROBLEM)


def _read_costs(numbers: Reader, texts: pl.DataFrame) -> pl.DataFrame:
    return numbers(texts).with_columns(
        problem=pl.when(_VALUE < 0)
        .then(pl.lit("is negative"))
        .when(_VALUE > limits.AMOUNT)
        .then(pl.lit("is too large for a cost"))
        .otherwise("problem")
    )


def _read_links(texts: pl.DataFrame, first: bool, named: bool) -> pl.DataFrame:
    """A bare word or file name leads nowhere from a shop's page, so it is a link only if the user says so."""
    text = pl.when(~is_one_of(pl.first(), MISSING)).then(pl.first())
    shape = r"https?://.+|/.*" + (r"|[^:]+" if named else "")
    return texts.select(value=first_link(text) if first else text).with_columns(
        problem=pl.when(_VALUE.is_not_null() & ~is_one_of(_VALUE, shape))
        .then(pl.lit("is no link that begins with http://, https:// or /"))
        .when(_VALUE.str.len_chars() > limits.URL_LENGTH)
        .then(pl.lit(f"is over {limits.URL_LENGTH:,} characters long"))
    )


def _report(sheet: Sheet, roles: Roles, role: str, problems: pl.Series) -> None:
    header = sheet.describe(roles)[role]
    if role in sheet.options.columns:
        faults = (f"column {header!r}: " + problems).cast(sheet.rows.schema["fault"])
        sheet.put("fault", sheet.rows["fault"].fill_null(faults))
        return
    first = problems.is_not_null().arg_true()[0]
    sheet.notes.append(
        f"Cells of {header!r} that were left out: {problems.count():,}. "
        f"On {sheet.source.unit} {sheet.rows['line'][first]}, {problems[first]}."
    )
