"""Cancelled orders, voided lines and returns, from a file's status columns."""

import re

import polars as pl

from app.intake.cells import by_value, is_one_of
from app.intake.sheet import Sheet
from app.intake.vocabulary import NO, NO_VALUE, STATUSES

_MEANINGS = pl.Enum(list(STATUSES))


def drop_browsing(sheet: Sheet, places: list[int]) -> None:
    """Event logs list views and carts among the sales."""
    for place in places:
        sheet.set_aside(_meanings(sheet, place) == "browsed", "viewed, not bought")


def apply_statuses(sheet: Sheet, places: list[int]) -> None:
    """Add `cancelled`, make returns negative, and set aside lines that were voided in a live order."""
    quantity, meaning = pl.col("quantity"), pl.col("meaning")
    first = pl.col("row") == pl.col("entry")
    sheet.rows = sheet.rows.with_columns(off=False, cancelled=False)
    for place in places:
        rows = sheet.rows.with_columns(meaning=_meanings(sheet, place))
        if _flag(sheet.headers[place]) == "sale":
            _note_meanings(sheet, place, rows)
        if not rows.select((meaning != "sale").any()).item():
            continue
        # A status on each order's first line alone is the order's. A mark on a line here and there is not.
        once = meaning.filter(~first).is_null().all() & (meaning.filter(first).is_not_null().mean() > 0.5)
        stated = meaning.drop_nulls().first().over("entry")
        rows = rows.with_columns(meaning.fill_null(pl.when(once | (stated == "cancelled")).then(stated)))
        back = (meaning == "return").fill_null(False)
        off = meaning.is_in(["cancelled", "voided"]) | ((meaning == "refunded") & (quantity >= 0))
        sheet.rows = rows.with_columns(
            quantity=pl.when(back).then(-quantity.abs()).otherwise(quantity),
            price=pl.when(back).then(pl.col("price").abs()).otherwise("price"),
            off=pl.col("off") | off.fill_null(False),
        ).drop("meaning")
    if sheet.rows["off"].any():
        sheet.rows = sheet.rows.with_columns(
            cancelled=(pl.col("off") | pl.col("item").is_null()).all().over("entry")
        )
        # A void with a negative quantity stays, to take back the line that it corrects.
        sheet.set_aside(pl.col("off") & ~pl.col("cancelled") & (quantity >= 0), "voided line")


def _flag(header: str) -> str:
    """What a column of ticks stands for. For a column of words it is "sale"."""
    spaced = re.sub("^is|_", " ", header.lower())
    meanings = (meaning for meaning, words in STATUSES.items() if re.search(words, spaced))
    return "sale" if "status" in spaced else next(meanings, "sale")


def _meanings(sheet: Sheet, place: int) -> pl.Series:
    text = pl.first().str.to_lowercase().str.replace_all("[_-]", " ")
    if (flag := _flag(sheet.headers[place])) != "sale":
        # Under "Voided" or "Cancelled at", anything but a no is a yes.
        unset = text.is_null() | is_one_of(pl.first(), f"{NO}|{NO_VALUE}|0000-00-00.*|not .*")
        meaning = pl.when(~unset).then(pl.lit(flag))
    else:
        found = (pl.when(text.str.contains(words)).then(pl.lit(name)) for name, words in STATUSES.items())
        meaning = pl.when(text.is_not_null()).then(pl.coalesce(*found, pl.lit("sale")))
    return by_value(
        sheet.rows.select(str(place)), lambda texts: texts.select(meaning.cast(_MEANINGS))
    ).to_series()


def _note_meanings(sheet: Sheet, place: int, rows: pl.DataFrame) -> None:
    words = rows.select(str(place), "meaning").drop_nulls().unique(maintain_order=True)
    told = [
        f"{meaning}: {', '.join(group.to_series().head(8))}{', ...' * (group.height > 8)}"
        for (meaning,), group in words.group_by("meaning", maintain_order=True)
    ]
    if told:
        sheet.notes.append(f"{sheet.headers[place]!r} was read as {'; '.join(told)}.")
