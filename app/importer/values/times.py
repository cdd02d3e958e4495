"""Dates and times as people write them. Day and month are told apart by the whole column, or by the user."""

import re
from datetime import UTC, datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import polars as pl

from app.core.errors import BadInput
from app.importer.options import DateOrder
from app.importer.values.cells import is_one_of
from app.importer.vocabulary import MONTHS, NO_VALUE, OFFSET_HOURS, ZONES

CLOCK = r"\d\d?[:h]\d\d(?:[:.,]\d+)*(?: ?[ap]\.?m\.?)?|\d\d? ?[ap]\.?m\.?"
STEP = 250_000
"""Rows of times to take apart at once."""
_A, _B, _C = pl.col("a"), pl.col("b"), pl.col("c")
_MONTH_NUMBERS = {name: number for number, names in enumerate(MONTHS, 1) for name in names.split()}
_RESPELLINGS = {
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ": "",
    r"(\d)(?:st|nd|rd|th|er)\b": "${1}",
    r" (?:de|of|at|um|à) |[年月]|\s+": " ",
    r"日| uhr$": "",
    r"^((?:19|20)\d\d)(\d\d)(\d\d)(\d{4}|\d{6})?(\D|$)": "${1}-${2}-${3} ${4}${5}",
    r"^(\d{4}-\d\d-\d\d)[t ]+(\d\d)(\d\d)(\d\d)(\D|$)": "${1} ${2}:${3}:${4}${5}",
    r"^(\d{4}-\d\d-\d\d)[t ]+(\d\d?)(\d\d)(\D|$)": "${1} ${2}:${3}${4}",
    r"^(\p{L}+ \d\d?) (\d\d:\d\d:\d\d)(.*) (\d{4})$": "${1} ${4} ${2}${3}",
    r"^(\d\d?)([a-z]{3})(\d)": "${1} ${2} ${3}",
}
_SHAPE = (
    r"^(?<a>[0-9]{1,4}|\p{L}+)(?<gap>[-/., ]+)(?<b>[0-9]{1,2}|\p{L}+)[-/., ]+(?<c>[0-9]{4}|[0-9]{1,2})\.?"
    r"(?:[t ,_:-]+(?<hour>[0-9]{1,2})(?:[:.h](?<minute>[0-9]{2})(?:[:.](?<second>[0-9]{2}(?:[.,][0-9]+)?))?)?"
    r" ?(?:(?<half>[ap])\.?m\b\.?)?)? ?(?<zone>[^0-9].*)?$"
)
_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9]{2}:[0-9]{2}:[0-9]{2}"


def read_times(texts: pl.DataFrame, order: DateOrder | None, timezone: ZoneInfo) -> pl.DataFrame:
    """A `Reader` of a date column, which a column of clock times and one of time zones may follow."""
    order = order or "day"
    day, *rest = (pl.col(name) for name in texts.columns)
    day = pl.when(~is_one_of(day, f"{NO_VALUE}|0000-00-00.*")).then(day)
    texts = texts.with_columns(day).with_columns(_from_number(texts.to_series()))
    if rest:
        day = (
            pl.when(rest[0].is_not_null())
            .then(day.str.replace(r"[ T]0?0:00(:00(\.0+)?)?$", ""))
            .otherwise(day)
        )
        day = pl.when(day.is_not_null()).then(pl.concat_str(day, *rest, separator=" ", ignore_nulls=True))
    text = texts.select(text=day).to_series()
    parts = _from_iso(text)
    if parts is None:
        parts = _from_words(text, order)

    wall = pl.col("wall")
    value = pl.lit(None, pl.Datetime("us", "UTC"))
    parts = parts.with_columns(text, pl.col("zone").fill_null(""), value=value)
    for name in parts.filter(wall.is_not_null())["zone"].unique().sort().head(200):
        if (zone := _zone(name) if name else timezone.key) is not None:
            instant = pl.when(pl.col("zone") == name).then(_in_zone(wall, zone))
            parts = parts.with_columns(value=instant.otherwise("value"))
    return parts.select(
        "value",
        problem=pl.when(pl.col("text").is_null() | pl.col("value").is_not_null())
        .then(None)
        .when(wall.is_not_null())
        .then(pl.lit("ends in no known time zone. Write an offset such as +01:00, or set PANNIER_TIMEZONE"))
        .otherwise(pl.lit(f"is not a date such as 2026-03-14 18:05, nor one with the {order} first")),
    )


def find_order(column: pl.Series, usual: DateOrder | None = None) -> DateOrder | None:
    """Which comes first in a column's dates, if that matters. Where they leave it open, the `usual` does."""
    if column.dtype == pl.Datetime:
        return None
    days = (
        column.unique(maintain_order=True)
        .cast(pl.String)
        .str.replace(r"^(\d+\D+\d+\D+\d+)[ T,]+\d.*$", "${1}")
    )
    parts = _split(days.filter(~days.str.contains(r"^\d+(\.\d+)?$")).unique(maintain_order=True))
    dates = parts.filter("numeric").unique(["a", "b", "c"], maintain_order=True)
    if dates.is_empty():
        return None
    example = dates["text"][0]
    this_year = datetime.now(UTC).year % 100
    could_be_years = (this_year >= _A).all() & (_B <= 12).all() & (_C <= 31).all()
    likely = (_C.n_unique() > _A.n_unique()) | (this_year < _C).any() | (pl.col("gap") == "-").all()
    if dates.select(could_be_years & likely).item() and not usual:
        raise BadInput(
            f"Dates such as {example!r} may begin with the year. "
            "Add `--year-first`, `--day-first` or `--month-first`."
        )
    by_day = dates.filter(_A > 12, _B <= 12)
    by_month = dates.filter(_B > 12, _A <= 12)
    if by_day.height and by_month.height:
        raise BadInput(
            f"{by_day['text'][0]!r} has the day first and {by_month['text'][0]!r} the month. Spell all dates "
            "one way, or add `--day-first` or `--month-first`, and `--rejects FILE` for the rest."
        )
    late = by_day.height + by_month.height
    if (
        late == dates.height >= 3
        and parts.filter("iso").select((_C <= 12).all() & (_C.n_unique() >= 3)).item()
    ):
        raise BadInput(
            f"Dates up to the 12th are spelled otherwise than {example!r}, as when a spreadsheet swaps their "
            "day and month. Export them again, or add `--day-first` or `--month-first` if they are right."
        )
    if late:
        return "day" if by_day.height else "month"
    # Nobody who writes dates with points puts the month first.
    doubtful = dates.filter(_A != _B, _A <= 12, _A * _B > 0, ~pl.col("gap").str.starts_with("."))
    if doubtful.height and not usual:
        raise BadInput(
            f"Day and month cannot be told apart in dates such as {doubtful['text'][0]!r}. "
            "Add `--day-first` or `--month-first`."
        )
    return usual if doubtful.height else None


def as_iso(times: pl.Expr, timezone: ZoneInfo) -> pl.Expr:
    """The shop's wall clock as text, without the time at midnight."""
    return times.dt.convert_time_zone(timezone.key).dt.to_string("%FT%T%.f").str.strip_suffix("T00:00:00")


def _from_number(text: pl.Series) -> pl.Series:
    """Respell a spreadsheet's day numbers, and seconds, milliseconds or microseconds since 1970."""
    counted = text.str.contains(r"^([2-6]\d{4}|\d{9}|1\d{9}|1\d{12}|1\d{15}|\d{8})([.,]\d+)?$")
    if not counted.any():
        return text
    number = pl.first().str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    seconds = (
        pl.when(number < 1e5)
        .then(((number - 25569) * 86400).round())
        .when(number < 1e10)
        .then(number)
        .when(number < 1e13)
        .then(number / 1e3)
        .otherwise(number / 1e6)
    )
    spelled = (
        pl.when(counted).then(seconds * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us")).dt.to_string()
    )
    respelled = (
        pl.when(~counted)
        .then(pl.first())
        .when(number < 1e5)
        .then(spelled)
        .when(number < 1e8)
        .then(pl.first().str.replace(r"[.,]0+$", ""))
        .otherwise(spelled + "Z")
    )
    return text.to_frame().select(respelled.alias(text.name)).to_series()


def _from_iso(text: pl.Series) -> pl.DataFrame | None:
    """A short cut for the commonest spelling, if the whole column has it."""
    if not text.str.contains(_ISO + r"(\.[0-9]{1,9})? ?(Z|[-+][0-9:]{2,5})?$").all():
        return None
    rest = pl.first().str.slice(19)
    second = pl.first().str.head(19).str.replace("T", " ", literal=True)
    fraction = (rest.str.extract(r"^\.[0-9]+", 0).cast(pl.Float64).fill_null(0) * 1e6).round()
    return text.to_frame().select(
        wall=second.str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", strict=False, cache=False)
        + pl.duration(microseconds=fraction.cast(pl.Int64)),
        zone=rest.str.strip_chars_start(".0123456789 ").str.to_lowercase(),
    )


def _split(text: pl.Series) -> pl.DataFrame:
    """A date's three fields as `a`, `b` and `c`, what they could mean, and the rest of `_SHAPE`."""
    plain = text.str.normalize("NFKC").str.to_lowercase()
    for old, new in _RESPELLINGS.items():
        plain = plain.str.replace_all(old, new)
    parts = (
        plain.str.extract_groups(_SHAPE)
        .struct.unnest()
        .with_columns(
            pl.col("a", "b", "c", "hour", "minute").cast(pl.Int32, strict=False),
            pl.col("a", "b").replace_strict(_MONTH_NUMBERS, default=None).name.prefix("month_"),
            iso=pl.col("a").str.contains("^[0-9]{4}$"),
            text=text,
        )
    )
    return parts.with_columns(numeric=~pl.col("iso") & _A.is_not_null() & _B.is_not_null())


def _from_words(text: pl.Series, order: DateOrder) -> pl.DataFrame:
    year_first = pl.col("iso") | (pl.col("numeric") & (order == "year"))
    month_first = pl.col("month_a").is_not_null() | (pl.col("numeric") & (order == "month"))
    year = pl.when(year_first).then(_A).otherwise(_C)
    year = year + pl.when(year >= 100).then(0).when(year >= 70).then(1900).otherwise(2000)
    month = pl.when(month_first).then(pl.coalesce("month_a", _A)).otherwise(pl.coalesce("month_b", _B))
    day = pl.when(year_first).then(_C).when(month_first).then(_B).otherwise(_A)
    date = pl.format("{}-{}-{}", year, month, day).str.to_datetime("%Y-%m-%d", time_unit="us", strict=False)

    hour = pl.col("hour").fill_null(0)
    minute = pl.col("minute").fill_null(0)
    half = pl.col("half")
    hour = pl.when(half.is_null() | (hour > 12)).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    second = pl.col("second").str.replace(",", ".").cast(pl.Float64).fill_null(0)
    since = pl.duration(microseconds=((hour * 3600 + minute * 60 + second) * 1e6).round().cast(pl.Int64))
    valid = (hour * 60 + minute <= 24 * 60) & (minute < 60) & (second < 61)
    return _split(text).select(wall=pl.when(valid).then(date + since), zone="zone")


def _zone(name: str) -> str | int | None:
    """A time zone's IANA name, or its offset in minutes."""
    if offset := re.fullmatch(r"(?:utc|gmt)? ?([-+])(0?\d|1[0-4]):?([0-5]\d)?(?: \(.*\)| utc)?", name):
        return int(f"{offset[1]}1") * (int(offset[2]) * 60 + int(offset[3] or 0))
    if name in OFFSET_HOURS:
        return OFFSET_HOURS[name] * 60
    return ZONES.get(name) or _named_zones().get(name.replace(" ", "_"))


@cache
def _named_zones() -> dict[str, str]:
    zones = sorted(zone for zone in available_timezones() if "/" in zone)
    return {name.lower(): zone for zone in zones for name in (zone, zone.rpartition("/")[2])}


def _in_zone(wall: pl.Expr, zone: str | int) -> pl.Expr:
    if isinstance(zone, int):
        return (wall - pl.duration(minutes=zone)).dt.replace_time_zone("UTC")
    # In the hour that a clock change skips, a till still shows the old time.
    tries = (
        time.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null").dt.convert_time_zone("UTC")
        for time in (wall, wall + pl.duration(hours=1))
    )
    return pl.coalesce(tries)
