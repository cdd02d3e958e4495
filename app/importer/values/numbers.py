"""Numbers as people write them. Where 1.234 could be either of two, the rest of the file decides."""

from collections.abc import Iterable

import polars as pl

from app.importer.options import DecimalMark
from app.importer.values.cells import is_one_of
from app.importer.vocabulary import NO_VALUE

_UNITS = (
    r"(?:[a-z]{1,2})?\$|\p{Sc}|usd|eur|gbp|chf|cad|aud|nzd|jpy|cny|inr|brl|mxn|pln|czk|huf|sek|nok|dkk|zar"
    r"|kr\.?|rs\.?|zł|kč|円|元|pcs?\.?|stk\.?|each|ea|x|kg|lbs?"
)


def marks_shown(columns: Iterable[pl.Series]) -> set[DecimalMark]:
    """The decimal marks that some value in these columns leaves no doubt about."""
    marks: set[DecimalMark] = set()
    for column in columns:
        marks |= _marks(_both_ways(column.unique().cast(pl.String).to_frame()))
    return marks


def read_numbers(
    texts: pl.DataFrame, given: DecimalMark | None, elsewhere: set[DecimalMark], point: bool
) -> pl.DataFrame:
    """A `Reader`. `elsewhere` has the marks of the file's other columns, and `point` its format's hint."""
    frame = _both_ways(texts)
    text, by_point, by_comma = pl.col("text"), pl.col("point"), pl.col("comma")
    marks = _marks(frame) or elsewhere
    if given:
        value = pl.col(given)
    else:
        doubtful = pl.col(*marks) if len(marks) == 1 else pl.lit(None)
        if point and not _marks(frame):
            hinted = pl.lit(None) if "comma" in marks else by_point
            doubtful = pl.when(text.str.contains(".", literal=True)).then(hinted).otherwise(doubtful)
        value = pl.when(by_point != by_comma).then(doubtful).otherwise(pl.coalesce(by_point, by_comma))
    either = "is {} with `--decimal point` and {} with `--decimal comma`. Say which"
    return frame.with_columns(value=value).select(
        "value",
        problem=pl.when(pl.col("value").is_not_null() | text.is_null() | is_one_of(text, NO_VALUE))
        .then(None)
        .when(by_point != by_comma)
        .then(pl.format(either, by_point, by_comma))
        .otherwise(pl.lit("is not a number" + (f" with `--decimal {given}`" if given else ""))),
    )


def plain_numbers(texts: pl.Series) -> pl.Series:
    """Each number in one spelling, such as -2 for "(2.0)", to be held against a pattern. Other texts stay."""
    frame = _both_ways(texts.to_frame())
    number = (pl.coalesce("point", "comma") + 0.0).cast(pl.String).str.strip_suffix(".0")
    return frame.select(pl.coalesce(number, "text").alias(texts.name)).to_series()


def _both_ways(texts: pl.DataFrame) -> pl.DataFrame:
    """Each text as a number with a decimal point, and with a decimal comma; null where it cannot be one."""
    signed = (
        pl.col("text")
        .str.normalize("NFKC")
        .str.replace_all("[\u2212\u2013]", "-")
        .str.replace(r"^\p{Sc} *-$|^- *\p{Sc}$", "0")  # as an accounting format shows it
        .str.replace(rf"(?i)^'?([-+(]?) ?(?:(?:{_UNITS}) ?)?", "${1}")
        .str.replace(rf"(?i)(?:[.,]-)? ?(?:{_UNITS})([-)]?)$", "${1}")
        .str.replace(r"(\d)[.,]-$", "${1}")
        .str.replace(r"^\((.*)\)$|^(.*\d) ?-$", "-${1}${2}")
    )

    def number(decimal: str, thousands: str) -> pl.Expr:
        gap = rf"[{thousands} '\u2019]"
        whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{2,3}})*{gap}[0-9]{{3}}"
        shape = rf"^[-+]?(?:{whole})?(?:[{decimal}][0-9]*)?(?:[eE][-+]?[0-9]{{1,3}})?$"
        digits = pl.col("signed").str.replace_all(gap, "").str.replace(",", ".", literal=True)
        value = pl.when(pl.col("signed").str.contains(shape)).then(digits.cast(pl.Float64, strict=False))
        return pl.when(value.is_finite()).then(value)

    frame = texts.lazy().select(text=pl.first()).with_columns(signed=signed)
    return frame.select("text", point=number(".", ","), comma=number(",", ".")).collect()


def _marks(frame: pl.DataFrame) -> set[DecimalMark]:
    point = frame["point"].is_not_null()
    comma = frame["comma"].is_not_null()
    shown: dict[DecimalMark, pl.Series] = {"point": point & ~comma, "comma": comma & ~point}
    return {mark for mark, rows in shown.items() if rows.any()}
