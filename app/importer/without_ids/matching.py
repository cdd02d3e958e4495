"""Where a file or the database has baskets with no order id, finds the stored ones that the file repeats."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from app.core.lines import cut_short
from app.importer.grouping import digest
from app.importer.orders import Orders
from app.importer.without_ids.pairing import WHO, Matcher, summarise_baskets

_ID, _TIME = pl.col("transaction_id"), pl.col("time")


def match_baskets(
    orders: Orders,
    stored_lines: Iterable[pl.DataFrame],
    find_stored: Callable[[Iterable[str]], Iterable[str]],
    timezone: ZoneInfo,
) -> Orders:
    """Give such baskets the ids under which they are stored.

    `stored_lines` has the lines of the candidates, with their `position` and whether their id was `derived`.
    `find_stored` tells which of some ids are stored.
    """
    stored = summarise_baskets(stored_lines, timezone, pl.col("position", "derived").first())
    if stored.is_empty():
        return orders
    stored, stored_ids = stored.sort("position"), stored["transaction_id"].implode()
    given = summarise_baskets(orders.batches(), timezone)
    if orders.tills is None:
        known = list(find_stored(given["transaction_id"]))
        given = given.filter(~_ID.is_in(known)).with_columns(till=None, derived=False)
        stored = stored.filter(~_ID.is_in(known))
    else:
        given = given.join(orders.tills.cast(pl.String), "transaction_id", "left", maintain_order="left")
        given = given.with_columns(derived=True)
    orders, given, stored = _without_regrouped(orders, given, stored)
    matcher = Matcher(given.with_row_index("at"), stored.with_row_index("place"), orders.row_per_basket)
    matcher.match_equal()
    positions = np.full(len(given), np.nan)
    if orders.tills is not None:
        matcher.drop_chance_pairs()
        matcher.match_edited()
        positions = matcher.match_by_order()
    elif count := np.count_nonzero(matcher.partners >= 0):
        note = f"Orders that a file with no order ids has stored keep the ids that they got then: {count:,}."
        orders = replace(orders, notes=[*orders.notes, note])

    found = stored["transaction_id"].gather(pl.Series(matcher.partners).replace(-1, None))
    ids = given.select("transaction_id", "content", found=found, position=pl.Series(positions).fill_nan(None))
    # Another basket of the same moment has this one's usual id.
    clashing = ids.filter(pl.col("found").is_null() & _ID.is_in(stored_ids))
    spare = {usual: digest(f"{usual} {content}") for usual, content, *_ in clashing.rows()}
    ids = ids.with_columns(pl.col("found").fill_null(_ID.replace(spare)))
    ids = ids.select(_ID.cast(pl.Categorical), pl.col("found").cast(pl.Categorical), "position")
    lines = orders.lines.join(ids, "transaction_id", "left", maintain_order="left")
    return replace(orders, lines=lines.with_columns(transaction_id=pl.coalesce("found", _ID)).drop("found"))


def _without_regrouped(
    orders: Orders, given: pl.DataFrame, stored: pl.DataFrame
) -> tuple[Orders, pl.DataFrame, pl.DataFrame]:
    """Set aside what is stored already, but divided otherwise into baskets.

    Lines with no order id run together if they share a time and a shopper or have none, and the more so once
    that time has lost its seconds.
    """
    if orders.row_per_basket and orders.tills is not None:
        return orders, given, stored
    same = ["transaction_id", "content", "units"]
    mine = given.join(stored, same, "anti").filter(_TIME.is_not_null())
    theirs = stored.join(given, same, "anti").filter(_TIME.is_not_null())
    nobody = pl.lit(None, pl.String).alias("shopper_id")
    regrouped = set[str]()
    spoken_for = set[str]()
    for cut in ([], [nobody], *([time] for time in cut_short(_TIME)[1:])):
        for ids, stored_ids in _run_together(mine.with_columns(cut), theirs.filter("derived")):
            regrouped.update(ids)
            spoken_for.update(stored_ids)
        for stored_ids, ids in _run_together(theirs.with_columns(cut), mine.filter("derived")):
            regrouped.update(ids)
            spoken_for.update(stored_ids)
    if not regrouped:
        return orders, given, stored
    lines = orders.lines.filter(~_ID.is_in(regrouped))
    aside = Counter({"stored already, in other baskets": len(orders.lines) - len(lines)})
    orders = replace(orders, lines=lines, set_aside=dict(Counter(orders.set_aside) + aside))
    return orders, given.filter(~_ID.is_in(regrouped)), stored.filter(~_ID.is_in(spoken_for))


def _run_together(many: pl.DataFrame, few: pl.DataFrame) -> list[tuple[list[str], list[str]]]:
    """The ids on both sides, wherever more baskets of `many` hold just what fewer of `few` do at one time."""
    slot = [*WHO, "time"]
    items = pl.col("items").explode(empty_as_null=False).unique().sum()
    many = many.filter(pl.len().over(slot) > 1)
    many, few = (
        side.group_by(slot).agg(_ID, items, pl.col("units").sum().round(6))
        for side in (many, few.join(many.select(slot), slot, "semi", nulls_equal=True))
    )
    both = many.join(few, [*slot, "items", "units"], nulls_equal=True).select(_ID, "transaction_id_right")
    return [(more, fewer) for more, fewer in both.rows() if len(more) > len(fewer)]
