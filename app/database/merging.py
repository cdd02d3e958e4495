"""The one rule for a transaction that comes again, in a file or a request.

A pair is a source's receipt beside the stored one of the same id, whose columns begin with `stored_`.
"""

from zoneinfo import ZoneInfo

import polars as pl

from app.core.lines import STATUS, cut_short, wall_clock
from app.core.times import UNDATED
from app.database.receipts import as_time, net, numbered_lines, repack
from app.database.returns import carry_returns

_COMPARED = ("shopper_id", "time_us", "store", "cancelled", "status", "updated_us", "lines", "returns")
STORED = (*_COMPARED, "purchase", "spend")
"""What `merge` needs of a stored receipt, beside its id and `written_by`."""
_HALF_CENT = 0.005
_VERDICT = ("result", "changed", "conflict", "lost_lines")


def merge(
    source: pl.DataFrame, stored: pl.DataFrame, timezone: ZoneInfo, *, replace: bool, from_file: bool
) -> pl.DataFrame:
    """The source's receipts as they are to be stored, with these columns added.

    `result`: new, unchanged, replaced or outdated. `changed`: whether the row must be written, as an
    unchanged one must be for a newer `updated_us`. `conflict`: how it seems to be another order.
    `lost_lines`: the purchased lines that the stored order loses. `written_by`: that of the stored row.
    """
    stored = stored.select("transaction_id", "written_by", pl.col(STORED).name.prefix("stored_"))
    stored = stored.cast({"stored_status": STATUS})
    pairs = source.join(stored, "transaction_id", "left", maintain_order="left")
    new = pl.col("stored_lines").is_null()
    pairs = pairs.with_columns(
        result=pl.when(new).then(pl.lit("new")).otherwise(pl.lit("unchanged")),
        changed=new,
        conflict=pl.lit(None, pl.String),
        lost_lines=pl.lit(0, pl.UInt32),
        disputed=~new & pl.any_horizontal(map(_differs, _COMPARED)),
    )
    columns = [*source.columns, "written_by", *_VERDICT]
    disputed, settled = pairs.filter("disputed"), pairs.filter(~pl.col("disputed")).select(columns)
    if disputed.is_empty():
        return settled
    disputed = carry_returns(disputed, timezone, replace, from_file)
    disputed = _compare_lines(disputed, lenient=from_file and not replace)
    return pl.concat([settled, _decide(disputed, timezone, replace).select(columns)]).sort("arrival")


def _decide(pairs: pl.DataFrame, timezone: ZoneInfo, replace: bool) -> pl.DataFrame:
    updated = pl.col("updated_us")
    stored_updated = pl.col("stored_updated_us")
    newer = (updated > stored_updated).fill_null(False)
    older = (updated < stored_updated).fill_null(False)
    unknown_age = updated.is_null() & stored_updated.is_not_null()
    moves_back = (pl.col("status") < pl.col("stored_status")).fill_null(False)
    insists = replace | (pl.col("reinstate") & ~unknown_age)
    # Voided lines are not stored, so a report of nothing else looks like another, cancelled version.
    only_voids = pl.col("cancelled") & pl.col("shares_nothing")
    outdated = older | (((moves_back & ~insists) | only_voids) & ~newer)
    keeps_lines = outdated | (unknown_age & (not replace))

    def choose(name: str, keep: pl.Expr) -> pl.Expr:
        return pl.when(keep).then(f"stored_{name}").otherwise(name).alias(name)

    def known(name: str) -> pl.Expr:
        """Silence on either side yields to the value that exists."""
        return pl.coalesce(choose(name, outdated), name, f"stored_{name}")

    same_lines = pl.col("same_lines")
    status = choose("status", outdated | pl.col("status").is_null())
    decided = pairs.with_columns(
        known("shopper_id"),
        known("store"),
        status,
        (status != "sale").fill_null(pl.col("stored_cancelled")).alias("cancelled"),
        choose("updated_us", outdated | updated.is_null()),
        choose("time_us", keeps_lines | (_is_rounded(timezone) & ~newer) | (pl.col("time_us") == UNDATED)),
        choose("lines", keeps_lines | (same_lines & ~newer)),
        choose("returns", keeps_lines),
        conflict=_conflict(timezone),
        outdated=outdated,
        takes_lines=~keeps_lines & ~same_lines,
        packed_lines="lines",
        packed_cancelled="cancelled",
    )
    lines_taken = pl.col("takes_lines")
    replaced = lines_taken | pl.any_horizontal(map(_differs, ("shopper_id", "store", "time_us", "cancelled")))
    replaced |= (pl.col("status") != pl.col("stored_status")).fill_null(False)
    decided = decided.with_columns(
        result=pl.when("outdated")
        .then(pl.lit("outdated"))
        .when(replaced)
        .then(pl.lit("replaced"))
        .when(~same_lines)
        .then(pl.lit("outdated"))
        .otherwise(pl.lit("unchanged")),
        changed=pl.any_horizontal(map(_differs, _COMPARED)),
        lost_lines=pl.col("missing_lines") * (lines_taken & ~pl.col("stored_cancelled")),
    )
    repacked = pl.any_horizontal(pl.col(name) != pl.col(f"packed_{name}") for name in ("lines", "cancelled"))
    stale = repacked & pl.col("changed")
    if not decided.select(stale.any()).item():
        return decided
    return pl.concat([decided.filter(~stale), repack(decided.filter(stale))])


def _differs(name: str) -> pl.Expr:
    return pl.col(name).ne_missing(pl.col(f"stored_{name}"))


def _local(name: str, timezone: ZoneInfo) -> pl.Expr:
    return wall_clock(as_time(name), timezone)


def _is_rounded(timezone: ZoneInfo) -> pl.Expr:
    """Whether the source has the stored time less its seconds or its clock, as a spreadsheet saves it."""
    given = _local("time_us", timezone)
    stored = _local("stored_time_us", timezone)
    return pl.any_horizontal(given == cut for cut in cut_short(stored)).fill_null(False)


def _conflict(timezone: ZoneInfo) -> pl.Expr:
    given, stored = (_local(name, timezone).dt.date() for name in ("time_us", "stored_time_us"))
    days = (day.cast(pl.String).fill_null("no time") for day in (stored, given))
    return (
        pl.when(given.ne_missing(stored))
        .then(pl.format("day ({}, now {})", *days))
        .when(pl.col("store") != pl.col("stored_store"))
        .then(pl.lit("store"))
        .when(pl.col("shopper_id") != pl.col("stored_shopper_id"))
        .then(pl.lit("shopper"))
    )


def _compare_lines(pairs: pl.DataFrame, lenient: bool) -> pl.DataFrame:
    """Add `same_lines`, which holds if both sides come to the same, and the source's `missing_lines`.

    If `lenient`, a source may lack the stored prices, returns and discounts, and `shares_nothing` tells
    whether it has none of the stored purchases.
    """
    # Decoding lines is slow. Plain sales of the same items for another total need none.
    unpriced = pl.any_horizontal(pl.col("lines", "stored_lines").str.contains('"price":null'))
    plain = ~unpriced & ~pl.col("stored_lines").str.contains('":-')
    other_total = (pl.col("spend") - pl.col("stored_spend")).abs() > _HALF_CENT
    same_items = ~_differs("purchase") & (pl.col("purchase") != "[]")
    evident = ~_differs("lines") | (plain & other_total & same_items)
    settled = pairs.filter(evident).with_columns(
        same_lines=~_differs("lines"), missing_lines=pl.lit(0, pl.UInt32), shares_nothing=False
    )
    unequal = pairs.filter(~evident)
    if unequal.is_empty():
        return settled
    given, stored = (
        net(numbered_lines(unequal.select(lines=name, cancelled=False)), "entry")
        for name in ("lines", "stored_lines")
    )
    both = given.join(stored, ["entry", "item", "discount"], "full", coalesce=True, suffix="_stored")
    quantity = pl.col("quantity")
    price = pl.col("price")
    absent = quantity.is_null()
    purchased = pl.col("purchased_stored").fill_null(False)
    same_price = price.eq_missing(pl.col("price_stored")) | (price.is_null() & lenient)
    alike = (quantity.eq_missing(pl.col("quantity_stored")) & same_price) | (absent & ~purchased & lenient)
    found = (
        both.with_columns(same_lines=alike, missing_lines=absent & purchased, kept=~absent & purchased)
        .group_by("entry")
        .agg(pl.col("same_lines").all(), pl.col("missing_lines", "kept").sum())
        .sort("entry")
        .with_columns(shares_nothing=(pl.col("kept") == 0) & (pl.col("missing_lines") > 0) & lenient)
    )
    return pl.concat([settled, unequal.hstack(found.drop("entry", "kept"))])
