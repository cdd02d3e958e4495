"""Ids as they were typed: what spreadsheets and data frames did to them is undone or refused."""

import polars as pl

VERBATIM_KEY = "pannier.verbatim_ids"
"""In the metadata of a Parquet file that Pannier wrote, whose ids need no repair."""

_FORMULA = r"[=+\-@\t\r]"


def shielded(text: pl.Expr, column: str = "") -> pl.Expr:
    """Put an apostrophe before a text that a spreadsheet would run."""
    return text.str.replace(f"^('*{_FORMULA})", "'${1}")
