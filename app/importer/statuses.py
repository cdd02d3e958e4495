"""Unpaid and cancelled orders, voided lines and returns, from a file's status columns."""

import re
import shlex
from collections.abc import Mapping

import polars as pl

from app.core.errors import BadInput
from app.core.lines import STATUS, Status
from app.importer.roles import column_option
from app.importer.sheet import Roles, Sheet
from app.importer.values.cells import by_value
from app.importer.vocabulary import DOUBTFUL_STATUS, FLAG_HEADERS, NO, NO_VALUE, STATUSES, YES, status_key

_MEANINGS = pl.Enum([*STATUSES, "amount", "doubtful"])
_ZERO = r"\D{0,4}0+([.,]0+)?\D{0,4}|[$€£] *-|- *[$€£]"
_NO_DATE = r"(0000-00-00|0001-01-01|1899-12-3[01]|1900-01-01|1970-01-01).*"
_AMOUNT = r"\D{0,4}\d+(?:[., ]\d{3})*(?:[.,]\d+)?\D{0,4}"
_HALF_CENT = 0.005
_SHOWN = 8


class UnclearStatus(BadInput):
    """Its message quotes nothing of an order but its status."""


def read_statuses(sheet: Sheet, roles: Roles, known: Mapping[str, Status]) -> None:
    """Add a column of meanings for each status column. `known` overrules the usual words."""
    for index in roles.get("status", []):
        flag = _flag(sheet.headers[index])
        amounts = "refund" in sheet.headers[index].lower() and _has_amounts(sheet.rows[str(index)])

        def read(texts: pl.DataFrame, flag: str | None = flag, amounts: bool = amounts) -> pl.DataFrame:
            found = [text and _meaning(text, flag, amounts, known) for text in texts.to_series()]
            return pl.DataFrame({"meaning": found}, {"meaning": _MEANINGS})

        sheet.put(_meanings(index), by_value(sheet.rows.select(str(index)), read).to_series())
        _account_for(sheet, index, note=flag is None)
        # Event logs list views and carts among the sales.
        sheet.set_aside(pl.col(_meanings(index)) == "browsed", "viewed, not bought")


def settle_refunds(sheet: Sheet, roles: Roles) -> None:
    """Where a column gives the amount that was refunded, an order is refunded only if that is all of it."""
    for index in roles.get("status", []):
        meaning = pl.col(_meanings(index))
        if not sheet.rows.select((meaning == "amount").any()).item():
            continue
        header = sheet.headers[index]
        if "price" not in roles and "line_total" not in roles:
            others = (sheet.headers[other] for other in roles["status"] if other != index)
            raise BadInput(
                f"{header!r} holds amounts, and without prices no refund can be told to be in full. "
                f"Name the prices with `--column price=HEADER`, or add {column_option('status', *others)}."
            )
        amount = pl.col("amount").abs().drop_nulls()
        worth = pl.col("price") * (1 if "line_total" in roles else pl.col("quantity"))
        # It is either the order's amount, repeated on each line, or each line's own.
        fits_line = (pl.col("amount").abs() - worth).abs() < _HALF_CENT
        own = (amount.n_unique() > 1) | fits_line.fill_null(False).all()
        in_full = pl.when(own).then(amount.sum()).otherwise(amount.first()) >= worth.sum() - _HALF_CENT
        refunded = pl.when(in_full.over("entry")).then(pl.lit("refunded"))
        sheet.put("amount", sheet.read([index], sheet.number_reader([index])))
        sheet.rows = sheet.rows.with_columns(
            refunded.when(meaning.is_not_null()).then(pl.lit("sale")).cast(_MEANINGS).alias(_meanings(index))
        ).drop("amount")


def is_return(roles: Roles) -> pl.Expr:
    marked = (pl.col(_meanings(index)).eq_missing("return") for index in roles.get("status", []))
    return pl.any_horizontal(pl.col("quantity") < 0, *marked)


def apply_statuses(sheet: Sheet, roles: Roles) -> None:
    """Add `status`, make returns negative, and set aside lines that were voided in a live order."""
    quantity, meaning, status = pl.col("quantity"), pl.col("meaning"), pl.col("status")
    sheet.rows = sheet.rows.with_columns(status=pl.lit(None, STATUS))
    for index in roles.get("status", []):
        rows = sheet.rows.rename({_meanings(index): "meaning"})
        if rows.select((meaning != "sale").any() & meaning.has_nulls()).item():
            # A status on each order's first line alone is the order's. A mark here and there is a line's.
            first = pl.col("entry").is_first_distinct()
            stated = meaning.drop_nulls().first().over("entry")
            once = meaning.filter(~first).is_null().all() & (meaning.filter(first).is_not_null().mean() > 0.5)
            of_lines = re.search("line|item", sheet.headers[index], re.I) is not None
            whole = (once | stated.is_in(["cancelled", "unpaid"])) & (not of_lines)
            rows = rows.with_columns(meaning.fill_null(pl.when(whole).then(stated)))
        back = meaning.eq_missing("return")
        said = (
            pl.when(meaning.is_in(["cancelled", "voided"]) | ((meaning == "refunded") & (quantity >= 0)))
            .then(pl.lit("cancelled", STATUS))
            .when(meaning == "unpaid")
            .then(pl.lit("unpaid", STATUS))
            .when(meaning.is_not_null())
            .then(pl.lit("sale", STATUS))
        )
        sheet.rows = rows.with_columns(
            quantity=pl.when(back).then(-quantity.abs()).otherwise(quantity),
            price=pl.when(back).then(pl.col("price").abs()).otherwise("price"),
            status=pl.when(status.is_null() | (status == "sale") | (said == "cancelled"))
            .then(said.fill_null(status))
            .otherwise(status),
        ).drop("meaning")
    if sheet.rows["status"].n_unique() == 1:
        return
    sheet.rows = sheet.rows.with_columns(off=(status != "sale").fill_null(False))
    off = pl.col("off")
    stated = status.is_not_null().any().over("entry")
    dead = (off | pl.col("item").is_null()).all().over("entry")
    unpaid = (status == "unpaid").any().over("entry")
    sheet.rows = sheet.rows.with_columns(
        status=pl.when(dead & unpaid)
        .then(pl.lit("unpaid", STATUS))
        .when(dead & stated)
        .then(pl.lit("cancelled", STATUS))
        .when(stated)
        .then(pl.lit("sale", STATUS))
    )
    # A void with a negative quantity stays, to take back the line that it corrects.
    sheet.set_aside(off & (status == "sale") & (quantity >= 0), "voided line")


def _meanings(index: int) -> str:
    return f"meaning of {index}"


def _flag(header: str) -> str | None:
    """What a column of ticks or dates, such as "Voided" or "Cancelled at", stands for."""
    meanings = (meaning for meaning, words in FLAG_HEADERS.items() if re.search(words, header, re.I))
    return None if "status" in header.lower() else next(meanings, None)


def _has_amounts(column: pl.Series) -> bool:
    texts = column.unique().drop_nulls()
    return any(re.fullmatch(_AMOUNT, text) and text not in ("0", "1", "0.0", "1.0") for text in texts)


def _meaning(text: str, flag: str | None, amounts: bool, known: Mapping[str, Status]) -> str | None:
    words = status_key(text)
    if flag and re.fullmatch(f"{NO}|{_ZERO}|not .*", text, re.I):
        return "sale"
    if flag and re.fullmatch(YES, text, re.I):
        return "amount" if amounts else flag
    if words in known and not amounts:
        return known[words]
    if re.fullmatch(f"{NO_VALUE}|{_NO_DATE}", text, re.I):
        return None
    if flag and re.fullmatch(rf".*\d.*|{flag[0]}", text, re.I):
        return "amount" if amounts else flag
    for meaning, pattern in STATUSES.items():
        if re.fullmatch(f"((wc|order|transaction|item|line) )?({pattern})", words):
            return meaning
    return "doubtful" if flag or re.search(DOUBTFUL_STATUS, words) else "sale"


def _account_for(sheet: Sheet, index: int, note: bool) -> None:
    """Refuse what could go either way, and tell how the rest was read."""
    header = sheet.headers[index]
    found = sheet.rows.filter(pl.col("fault").is_null() & pl.col(str(index)).is_first_distinct())
    found = found.select(pl.col(str(index)).alias("text"), "line", meaning=_meanings(index)).drop_nulls()
    if doubts := found.filter(meaning="doubtful").head(_SHOWN).rows():
        listed = ", ".join(f"{text[:80]!r} ({sheet.source.unit} {line})" for text, line, _ in doubts)
        example = shlex.quote(f"{doubts[0][0][:200]}=sale")
        raise UnclearStatus(
            f"Column {header!r} has statuses that may or may not cancel an order: {listed}. Say for each "
            f"whether it is a sale, unpaid or cancelled, as in `--status {example}`. That is remembered."
        )
    given = [
        f"{meaning}: {', '.join(group['text'].head(_SHOWN))}{', ...' * (group.height > _SHOWN)}"
        for (meaning,), group in found.group_by("meaning", maintain_order=True)
    ]
    if given and note:
        sheet.notes.append(f"{header!r} was read as {'; '.join(given)}.")
