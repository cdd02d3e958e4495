"""Cells that list several tags or pictures."""

import re
from collections.abc import Iterable

import polars as pl

from app.core import limits

TAG_END = "\0"
"""Parts the tags of a value until they are stored. No tidy cell holds it."""

_PRINTED_LIST = re.compile(r"""\[\s*((['"]).*['"])?\s*\]""", re.S)
_QUOTED = re.compile(r"""(['"])(.*?)\1(?=\s*[,\]])""", re.S)
_ESCAPED = re.compile(r"\\([,;|])")


def list_cell(entries: Iterable[str]) -> str:
    """As WooCommerce writes a list, with a backslash before a separator within an entry."""
    return ", ".join(re.sub(r"[,;|]", r"\\\g<0>", entry) for entry in entries)


def read_tags(texts: pl.DataFrame, only_commas: bool) -> pl.DataFrame:
    """A `Reader`. A column with no comma may part its tags by semicolons or bars."""
    cells = texts.to_series()
    commas = only_commas or cells.str.contains(r"(^|[^\\]),").any()
    separator = re.compile(r"(?<!\\),|\n" if commas else r"(?<!\\)[;|]|\n")

    def tags(cell: str) -> str:
        if not only_commas and _PRINTED_LIST.fullmatch(cell):  # as a data frame saves one
            parts = [tag for _, tag in _QUOTED.findall(cell)]
        else:
            parts = [_ESCAPED.sub(r"\1", part) for part in separator.split(cell)]
        distinct = dict.fromkeys(filter(None, (part.strip()[: limits.TEXT_LENGTH] for part in parts)))
        return TAG_END.join(list(distinct)[: limits.TAGS])

    values = pl.Series([tags(cell or "") for cell in cells], dtype=pl.String)
    return texts.select(value=values, problem=pl.lit(None, pl.String))


def first_link(text: pl.Expr) -> pl.Expr:
    """A comma ends a link only before a space or another link, since those of image services hold commas."""
    return text.str.replace(r"(?s)(\s*[,;|](\s|https?://|/)|\s+https?://).*", "").str.replace_all(
        _ESCAPED.pattern, "${1}"
    )
