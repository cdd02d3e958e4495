"""Ids as they were typed: what spreadsheets and data frames did to them is undone or refused."""

import polars as pl

from app.core import limits
from app.importer.values.cells import is_one_of
from app.importer.vocabulary import GUESTS, MISSING, NO_ITEM, TOTALS

VERBATIM_KEY = "pannier.verbatim_ids"
"""In the metadata of a Parquet file that Pannier wrote, whose ids need no repair."""

_FORMULA = r"[=+\-@\t\r]"
_FLOATED = r"\d+[.,]0+"
_GROUPED = r"[1-9]\d{0,2}(,\d{3})+"
_ROUNDED = r"\d([.,]\d+)?e\+\d+|\d[.,]\d+e\d\d|\d{16,}\.0"
_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_DATED = rf"(?-i:\d\d?-{_MONTH}|{_MONTH}-\d\d)"
_BLANKS = {"transaction_id": MISSING, "shopper_id": GUESTS, "store": MISSING, "item": NO_ITEM}
_HINT = "Export the column as text, or add `--verbatim-ids` if the id really is so"


def escape_id(text: pl.Expr, role: str = "") -> pl.Expr:
    """Put an apostrophe before a text that a spreadsheet would run, or that `read_ids` would not keep."""
    altered = pl.lit(False)
    if role in _BLANKS:
        altered = is_one_of(text, _altered(role))
    return (
        pl.when(altered | text.str.contains(_marked(role))).then("'" + text).otherwise(escape_formula(text))
    )


def escape_formula(text: pl.Expr) -> pl.Expr:
    return text.str.replace(f"^({_FORMULA})", "'${1}")


def unescape_id(text: pl.Expr) -> pl.Expr:
    return pl.when(text.str.contains(_marked(""))).then(text.str.slice(1)).otherwise(text)


def read_ids(texts: pl.DataFrame, role: str, verbatim: bool) -> pl.DataFrame:
    """A `Reader` of one column of ids."""
    text, value = pl.col("text"), pl.col("value")
    frame = texts.select(text=pl.first(), value=pl.first(), problem=pl.lit(None, pl.String))
    # Most columns hold nothing to repair, which one pass shows.
    odd = is_one_of(text, rf"{_altered(role)}|'.*|=\".*|\d{{16,}}")
    if not verbatim and frame.select(odd.any()).item():
        frame = _repaired(frame, role)
    long = pl.when(value.str.len_chars() > limits.ID_LENGTH)
    problem = long.then(pl.lit(f"is over {limits.ID_LENGTH} characters long")).otherwise("problem")
    return frame.select(value, problem=problem)


def _repaired(frame: pl.DataFrame, role: str) -> pl.DataFrame:
    text, plain = pl.col("text"), pl.col("plain")
    formula = text.str.extract(r'^="(.*)"$')
    frame = frame.with_columns(
        literal=pl.when(text.str.contains(_marked(role))).then(text.str.slice(1)).otherwise(formula),
        plain=pl.when(~is_one_of(text, _BLANKS[role]) & formula.is_null()).then(text),
    ).with_columns(pl.when(~text.str.contains(_marked(role))).then(plain))
    # Only a column of whole numbers can have been turned into floats. Beside 1.10 or 7A, 1.0 is an id.
    numeric = (plain.is_null() | is_one_of(plain, rf"\d+|{_FLOATED}|{_GROUPED}|{_ROUNDED}")).all()
    whole = (
        pl.when(numeric & is_one_of(plain, _GROUPED))
        .then(plain.str.replace_all(",", ""))
        .when(numeric & is_one_of(plain, r"\d+[.,]00?"))
        .then(plain.str.replace(r"[.,]0+$", ""))
        .otherwise(plain)
    )
    frame = frame.with_columns(whole=whole)
    whole = pl.col("whole")
    long = is_one_of(whole, r"[1-9]\d{15,}")
    # A spreadsheet keeps 15 digits. Past them come zeros, or the noise of the nearest float.
    digits = whole.cast(pl.Int128, strict=False)
    as_float = (whole.str.len_bytes() > 16) & (
        digits.cast(pl.Float64).cast(pl.Int128, strict=False) == digits
    )
    cut = is_one_of(whole, r"\d{15}0+") | as_float.fill_null(False)
    zeroed = (long.sum() >= 3) & (cut | ~long).all()
    return frame.select(
        value=pl.coalesce(pl.col("literal").replace("", None), whole),
        problem=pl.when(is_one_of(plain, _ROUNDED) | (long & zeroed))
        .then(pl.lit(f"is an id whose last digits a spreadsheet dropped. {_HINT}"))
        .when(is_one_of(plain, _DATED))
        .then(pl.lit(f"is an id that a spreadsheet turned into a date. {_HINT}"))
        .when((whole != plain) & whole.is_duplicated())
        .then(pl.format("may or may not be the id {}, which is also there. " + _HINT, whole)),
    )


def _altered(role: str) -> str:
    totals = f"|(?:{TOTALS}):?" if role == "transaction_id" else ""
    return f"{_BLANKS[role]}|{_FLOATED}|{_GROUPED}|{_ROUNDED}|{_DATED}{totals}"


def _marked(role: str) -> str:
    """An apostrophe that says "this is text", unlike the one in 'Nduja."""
    ids = rf"|(?i:\d+|{_altered(role)})$" if role in _BLANKS else ""
    return f"^'+(?:{_FORMULA}{ids})"
