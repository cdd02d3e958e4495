"""Rows to transactions: which rows belong together, and what they share."""

from datetime import timedelta
from hashlib import blake2b
from zoneinfo import ZoneInfo

import polars as pl

from app.core.lines import normalise_shoppers, wall_clock
from app.importer.roles import column_option, missing_role
from app.importer.sheet import TOTAL, Roles, Sheet
from app.importer.values.cells import by_value, matching
from app.importer.values.times import as_iso

ORDER_FIELDS = ("transaction_id", "shopper_id", "time", "store", "till")
_ID = pl.col("transaction_id")
_OPENING = 20
"""So many baskets at the start of a file without ids tell it from other files."""


def drop_totals(sheet: Sheet, roles: Roles) -> None:
    """A toothpaste may be called Total, but then its row belongs to an order."""

    def cells(*names: str) -> list[pl.Series]:
        return [sheet.rows[str(index)] for role in names for index in roles.get(role, [])]

    if sheet.source.keyed:
        return
    order = cells(*ORDER_FIELDS)
    items = cells("item", "name")
    sure = pl.any_horizontal(False, *(matching(cell, TOTAL) for cell in cells("transaction_id", "time")))
    said = pl.any_horizontal(matching(cell, TOTAL) for cell in cells(*roles))
    loose = pl.all_horizontal(True, *(cell.is_null() for cell in order))
    sheet.set_aside(
        sure | (said & (loose | pl.all_horizontal(cell.is_null() for cell in items))), "remark or total"
    )


def carry_ids(sheet: Sheet, roles: Roles) -> None:
    """Where an id stands only on its order's first row, as under merged cells, give it to the rows below."""
    ids = [pl.col(str(index)) for index in roles.get("transaction_id", [])]
    blank = pl.all_horizontal(True, *(cell.is_null() for cell in ids))
    if not ids or sheet.source.keyed or not sheet.rows.select(blank.any()).item():
        return
    if sheet.rows.select(pl.all_horizontal(cell == cell.shift() for cell in ids).any()).item():
        return
    indices = {index for role in ORDER_FIELDS for index in roles.get(role, [])} - set(roles["transaction_id"])
    fields = [pl.col(str(index)) for index in indices]
    block = pl.col("block")
    alike = pl.all_horizontal(
        True, *(cell.is_null() | cell.eq_missing(cell.first().over(block)) for cell in fields)
    )
    # One lone gap, with nothing else to show that the row goes on with an order, is more likely a slip.
    shown = (blank.sum() > 1) | pl.all_horizontal(bool(fields), *(cell.is_null() for cell in fields))
    rows = sheet.rows.with_columns(block=(~blank).cum_sum()).with_columns(stray=blank & ~(alike & shown))
    follows = rows.select(blank & (block > 0) & (pl.col("stray").cum_sum().over(block) == 0)).to_series()
    if follows.any():
        sheet.rows = sheet.rows.with_columns(
            pl.when(follows).then(cell.forward_fill()).otherwise(cell) for cell in ids
        )
        sheet.notes.append(f"Rows with no transaction id go on with the order above them: {follows.sum():,}.")


def derive_ids(sheet: Sheet, roles: Roles, timezone: ZoneInfo) -> str:
    """Give ids to a file that has none, and say what they come from. Stored ids were made the same way."""
    if sheet.source.nested:
        _number_baskets(sheet)
        return "each row's items" + "".join(f" and {role}" for role in ORDER_FIELDS if role in roles)
    time = pl.col("time")
    clocked = time.dt.convert_time_zone(timezone.key).dt.time().cast(pl.Int64).max() > 0
    clocked_rows = bool(sheet.rows.select(clocked).item())
    if "time" not in roles or not ("shopper_id" in roles or clocked_rows):
        raise missing_role(sheet, "transaction_id", ", or add `--layout baskets` if each row is a basket")
    unknown = time.is_null() if clocked_rows else time.is_null() | pl.col("shopper_id").is_null()
    lacks = "no transaction id, nor a shopper and time to group by; see `--column transaction_id=HEADER`"
    sheet.refuse(unknown, pl.lit(lacks))

    def digests(texts: pl.DataFrame) -> pl.DataFrame:
        ids = [basket_id(*fields) for fields in texts.iter_rows()]
        return pl.DataFrame({"transaction_id": ids}, {"transaction_id": pl.String})

    # The wall clock, so that correcting PANNIER_TIMEZONE does not change the ids.
    wall = wall_clock(time, timezone).dt.epoch("us")
    sheet.rows = sheet.rows.with_columns(
        by_value(sheet.rows.select("shopper_id", wall, "store", "till"), digests)
    )
    return " and ".join(role for role in ORDER_FIELDS if role in roles)


def basket_id(shopper: str | None, wall_us: int | str | None, store: str | None, till: str | None) -> str:
    return digest(f"{shopper or ''}\x1f{'' if wall_us is None else wall_us}\x1f{store or ''}\x1f{till or ''}")


def group_rows(sheet: Sheet, roles: Roles, timezone: ZoneInfo, is_return: pl.Expr) -> None:
    """Give each row its transaction's fields and first row (`entry`), and refuse ids that were reused."""
    sheet.refuse(_ID.is_null(), pl.lit("no transaction id; see `--column transaction_id=HEADER`"))
    sheet.rows = sheet.rows.with_columns(
        entry=pl.when(_ID.is_null()).then("row").otherwise(pl.col("row").min().over(_ID))
    )
    names = {"time": "day", "store": "store", "till": "till", "shopper_id": "shopper"}
    for role in (role for role in names if role in roles):
        field, shared, keeps_own = pl.col(role), pl.col("shared"), pl.lit(False)
        value = field.min() if role == "time" else field.drop_nulls().first()
        sheet.rows = sheet.rows.with_columns(shared=value.over("entry"))
        differs = field != shared
        if not sheet.rows.select(differs.any()).item():
            differs = pl.lit(False)
        elif role == "time":
            # A receipt that is rung up across midnight is still one, and a return may come any day later.
            day, first_day = (wall_clock(time, timezone).dt.date() for time in (field, shared))
            differs = (day != first_day) & (field - shared > timedelta(hours=1)) & ~is_return
            keeps_own = is_return & field.is_not_null()
        elif role == "shopper_id":
            differs = pl.lit(normalise_shoppers(sheet.rows[role]) != normalise_shoppers(sheet.rows["shared"]))
        if "transaction_id" in roles:
            parts = [*roles[role][:1], *roles["transaction_id"]]
            hint = column_option("transaction_id", *dict.fromkeys(sheet.headers[index] for index in parts))
            shown = (as_iso(cell, timezone) if role == "time" else cell for cell in (shared, field))
            why = pl.format(
                f"transaction '{{}}' comes again with another {names[role]} ({{}}, then {{}})", _ID, *shown
            )
            sheet.refuse(differs, why + pl.lit(f". If ids are reused, add {hint}"))
        sheet.rows = sheet.rows.with_columns(pl.when(keeps_own).then(field).otherwise(shared)).drop("shared")


def drop_old_versions(sheet: Sheet, roles: Roles, is_return: pl.Expr) -> None:
    """In exports that were pasted together, an order's newest version wins.

    Under one header, an item that comes again with a later `updated_at` may be a version or a further line.
    """
    if "updated_at" not in roles:
        return
    updated = pl.col("updated_at")
    if sheet.rows["part"].n_unique() > 1:
        sheet.set_aside(updated.max().over("entry", "part") < updated.max().over("entry"), "older version")
    if (
        sheet.profile.name is None
        and sheet.rows.select((updated != updated.first().over("entry")).any()).item()
    ):
        sold = pl.when(~is_return).then(updated)
        why = (
            "transaction '{}' has item '{}' in two versions. Keep only the newest, "
            "or add `--column updated_at=` if they are separate lines"
        )
        sheet.refuse(sold > sold.min().over("entry", "item"), pl.format(why, _ID, "item"))


def drop_overlap(sheet: Sheet) -> None:
    """In exports that were pasted together, an order that comes again under a later header counts once."""
    if sheet.rows["part"].n_unique() == 1:
        return
    part = pl.col("part")
    copies = (
        sheet.rows.filter(part.n_unique().over("entry") > 1)
        .group_by("entry", "part")
        .agg(lines=pl.struct(pl.col("item").to_physical(), "quantity").hash().sum())
        .filter(part < part.max().over("entry", "lines"))
        .select("entry", "part", copy=True)
    )
    marked = sheet.rows.select("entry", "part").join(copies, ["entry", "part"], "left", maintain_order="left")
    sheet.set_aside(marked["copy"], "repeated under a later header")


def _number_baskets(sheet: Sheet) -> None:
    """Each id depends on the baskets up to it, so a file that has grown keeps the ids that it had."""
    fields = pl.col("shopper_id", "store").first().cast(pl.String), pl.col("time").first().dt.epoch("us")
    baskets = sheet.rows.group_by("line", maintain_order=True).agg(
        *fields, pl.col("item").cast(pl.String).sort().str.join("\x1f")
    )
    texts = baskets.select(pl.concat_str(pl.exclude("line"), separator="\x1e", ignore_nulls=True)).to_series()
    last = digest("\n".join(texts.head(_OPENING)))
    ids = []
    for text in texts:
        ids.append(last := digest(last + text))
    numbered = baskets.select("line", transaction_id=pl.Series(ids, dtype=pl.Categorical))
    sheet.rows = sheet.rows.drop("transaction_id").join(numbered, "line", maintain_order="left")


def digest(text: str) -> str:
    # A digest, since an id that spelled out its shopper would outlive their erasure.
    return blake2b(text.encode(), digest_size=10).hexdigest()
