"""Work on columns by their distinct values, which keeps long files fast and small."""

from collections.abc import Callable

import polars as pl

Reader = Callable[[pl.DataFrame], pl.DataFrame]
"""From distinct texts to a `value` for each and a `problem`, which is null where there is none."""

UNTIDY = r"^$|^ | $|[^ -~]"
"""`tidied` leaves any other text as it is."""


def by_value(columns: pl.DataFrame, read: Reader) -> pl.DataFrame:
    """What `read` makes of each distinct row, repeated for every row. Texts come back as categories."""
    distinct = columns.unique(maintain_order=True)
    results = read(distinct.cast(pl.String)).cast({pl.String: pl.Categorical})
    numbered = distinct.with_row_index("index")
    indices = columns.join(numbered, columns.columns, "left", nulls_equal=True, maintain_order="left")
    return results[indices["index"]]


def is_one_of(text: pl.Expr, words: str) -> pl.Expr:
    return text.str.contains(f"(?is)^(?:{words})$").fill_null(False)


def matching(column: pl.Series, pattern: str) -> pl.Series:
    """Which rows of a categorical column hold the pattern."""
    distinct = column.unique()
    found = distinct.filter(distinct.cast(pl.String).str.contains(pattern)).to_physical()
    return column.to_physical().is_in(found.implode()).fill_null(False)


def tidied(text: pl.Expr) -> pl.Expr:
    """Without surrounding spaces and invisible marks, with accents composed, and null if nothing is left."""
    plain = text.str.replace_all(r"^[\s\ufeff\u200b\x00\x1a]+|[\s\ufeff\u200b\x1a\x00]+$|\x00", "")
    return pl.when(plain != "").then(plain.str.normalize("NFC"))
