"""From the text of an order file's columns to typed fields."""

import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import polars as pl

from app.core import limits
from app.core.errors import BadInput
from app.importer.roles import column_option
from app.importer.sheet import Roles, Sheet
from app.importer.values.cells import by_value, is_one_of
from app.importer.values.ids import unescape_id
from app.importer.values.times import as_iso
from app.importer.vocabulary import NO_ITEM, NO_VALUE

_EARLIEST = datetime(1970, 1, 1, tzinfo=UTC)
_EXPORTED = {"transaction_id", "item", "quantity", "price"}


def read_id(sheet: Sheet, roles: Roles, role: str, timezone: ZoneInfo) -> pl.Series:
    """Several columns are joined with `|`. A date among them is respelled, so that the id never is."""
    indices = roles.get(role, [])
    role = {"product_id": "item", "email": "shopper_id"}.get(role, role)
    if len(indices) < 2:
        return sheet.ids(indices[0], role) if indices else _nulls(sheet, pl.Categorical())

    def part(index: int) -> pl.Series:
        if index not in roles.get("time", [])[:1]:
            return sheet.ids(index, role if index == indices[-1] else "store")
        times = sheet.times([index], timezone).to_frame()
        return times.select(as_iso(pl.first(), timezone).cast(pl.Categorical)).to_series()

    escaped = pl.all().str.replace_all(r"[\\|]", r"\${0}")
    if role == "transaction_id":
        joined = pl.concat_str(escaped, separator="|")
    else:
        joined = pl.concat_str(escaped.fill_null(""), separator="|").str.replace(r"(^|[^\\])\|+$", "${1}")
    parts = pl.DataFrame({str(index): part(index) for index in indices})
    return by_value(parts, lambda texts: texts.select(joined.replace("", None))).to_series()


def read_text(sheet: Sheet, roles: Roles, role: str) -> pl.Series:
    """A name or category."""

    def read(texts: pl.DataFrame) -> pl.DataFrame:
        parts = (
            pl.when(~is_one_of(pl.col(name), NO_ITEM)).then(unescape_id(pl.col(name)))
            for name in texts.columns
        )
        joined = pl.concat_str(parts, separator=" / ", ignore_nulls=True)
        return texts.select(joined.str.head(limits.TEXT_LENGTH).replace("", None))

    if role not in roles:
        return _nulls(sheet, pl.Categorical())
    return by_value(sheet.rows.select(map(str, roles[role])), read).to_series()


def read_time(sheet: Sheet, roles: Roles, role: str, timezone: ZoneInfo) -> pl.Series:
    if role not in roles:
        return _nulls(sheet, pl.Datetime("us", "UTC"))
    if any(re.search(r"(\b|_)(utc|gmt)\)?$", sheet.headers[index], re.I) for index in roles[role]):
        timezone = ZoneInfo("UTC")

    def plausible(times: pl.DataFrame) -> pl.DataFrame:
        return times.with_columns(
            problem=pl.when(pl.col("value") > datetime.now(UTC) + limits.FUTURE)
            .then(pl.lit("lies in the future. Mend it, or leave it empty"))
            .when(pl.col("value") < _EARLIEST)
            .then(pl.lit("lies before 1970. Mend it, or leave it empty"))
            .otherwise("problem")
        )

    return sheet.times(roles[role], timezone, plausible)


def read_amounts(sheet: Sheet, roles: Roles) -> dict[str, pl.Series]:
    """`quantity`, `price` (the unit price or else the line total), and any `returned_quantity`."""
    money = roles.get("price") or roles.get("line_total", [])
    numbers = sheet.number_reader([*roles.get("quantity", []), *money])

    def amount(indices: list[int], may_lack: str) -> pl.Series:
        def read(texts: pl.DataFrame) -> pl.DataFrame:
            text, value = texts.to_series(), pl.col("value")
            return numbers(texts).with_columns(
                problem=pl.when(value.abs() > limits.AMOUNT)
                .then(pl.lit("is too large for a quantity or price"))
                .when(
                    value.is_null()
                    & text.is_not_null()
                    & (text.str.starts_with("#") | ~is_one_of(pl.lit(text), may_lack))
                )
                .then(pl.col("problem").fill_null("is not a number"))
            )

        return sheet.read(indices, read) if indices else _nulls(sheet, pl.Float64())

    quantity = amount(roles.get("quantity", []), r"null|\\n")
    if "quantity" in roles and not sheet.source.nested and quantity.has_nulls():
        sheet.notes.append(f"Rows with no quantity were taken as 1 each: {quantity.null_count():,}.")
    amounts = {"quantity": quantity.fill_null(1), "price": amount(money, NO_VALUE)}
    if returned := [amount([index], NO_VALUE).abs() for index in roles.get("returned_quantity", [])]:
        amounts["returned_quantity"] = pl.select(pl.sum_horizontal(returned)).to_series()
    return amounts


def settle_prices(sheet: Sheet, roles: Roles) -> None:
    """Leave unit prices in `price`. A column that is only called "price" must also behave like one."""
    quantity = pl.col("quantity")
    price = pl.col("price")
    if "line_total" in roles:
        # A return's total has either sign, depending on the till.
        each = pl.when(quantity > 0).then(price / quantity).when(quantity < 0).then((price / quantity).abs())
        sheet.rows = sheet.rows.with_columns(price=each.round(9).clip(-limits.AMOUNT, limits.AMOUNT))
    elif "price" in roles and "price" not in (*sheet.options.columns, *sheet.profile.columns):
        header = sheet.headers[roles["price"][0]]
        if re.search("unit|each|per|einzel", header, re.I) or _EXPORTED.issubset(sheet.headers):
            return
        sales = sheet.rows.head(200_000).filter(quantity > 0, price > 0).unique(["item", "quantity", "price"])
        steady = sales.group_by("item").agg(
            unit=price.n_unique(), total=(price / quantity).round(2).n_unique()
        )
        as_total = (steady["total"] < steady["unit"]).sum()
        as_unit = (steady["unit"] < steady["total"]).sum()
        if as_total > max(as_unit, 1):
            either = " or ".join(column_option(role, header) for role in ("line_total", "price"))
            raise BadInput(f"{header!r} grows with the quantity, like a line total. Add {either}.")


def subtract_returned(sheet: Sheet, roles: Roles) -> None:
    """Some exports note on a line how much of it has come back. One that is already net of that is left."""
    if "returned_quantity" in roles and "quantity" in roles:
        quantity, header = pl.col("quantity"), sheet.headers[roles["quantity"][0]]
        if not re.search("net|refund", header, re.I):
            left = (quantity - pl.col("returned_quantity")).clip(0)
            sheet.rows = sheet.rows.with_columns(
                quantity=pl.when(quantity > 0).then(left).otherwise(quantity)
            )


def _nulls(sheet: Sheet, kind: pl.DataType) -> pl.Series:
    return sheet.rows.with_columns(none=pl.lit(None, kind))["none"]
