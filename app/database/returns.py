"""Returns that arrive apart from their order: each is added once, and outlasts the order's next version."""

from collections import defaultdict
from typing import Any
from zoneinfo import ZoneInfo

import orjson
import polars as pl

from app.core.times import datetime_of, day_span
from app.database.receipts import repack

Line = dict[str, Any]
Pair = dict[str, Any]
Quantities = dict[tuple[str, bool], float]
"""By item, with its discounts apart."""

_RETURN, _SALE = '"quantity":-', r'"quantity":([1-9]|0\.0*[1-9])'
_MINUTE_US = 60_000_000


def carry_returns(pairs: pl.DataFrame, timezone: ZoneInfo, replace: bool, from_file: bool) -> pl.DataFrame:
    """Make each source hold the order with all its returns, so that the merge rule needs no case for them."""
    one_order = pl.all_horizontal(
        (pl.col(name) == pl.col(f"stored_{name}")).fill_null(True) for name in ("shopper_id", "store")
    )
    given, stored = (
        pl.col(name).str.contains(_RETURN) & ~pl.col(name).str.contains(_SALE)
        for name in ("lines", "stored_lines")
    )
    pairs = pairs.with_columns(
        concerned=(one_order | replace)
        & (pl.col("lines").str.contains(_RETURN) | stored | pl.col("stored_returns").is_not_null()),
        only_returns=given,
        stored_only_returns=stored,
    )
    if not pairs["concerned"].any():
        return pairs
    carried = [_carry(pair, timezone, replace, from_file) for pair in pairs.filter("concerned").to_dicts()]
    repacked = repack(pl.DataFrame(carried, pairs.schema))
    return pl.concat([pairs.filter(~pl.col("concerned")), repacked])


def _carry(pair: Pair, timezone: ZoneInfo, replace: bool, from_file: bool) -> Pair:
    lines = orjson.loads(pair["lines"])
    stored = orjson.loads(pair["stored_lines"])
    dated, stored_dated = (orjson.loads(pair[name] or "[]") for name in ("returns", "stored_returns"))
    given = _with_times(lines, dated, pair["time_us"], timezone)
    known = _with_times(stored, stored_dated, pair["stored_time_us"], timezone)
    # A credit note that comes again under its own id and time is no further return.
    is_credit_note = pair["stored_only_returns"] or _net(lines) == _net(stored)
    is_return = pair["only_returns"] and not (is_credit_note and pair["time_us"] == pair["stored_time_us"])
    added = _without(given, known, timezone)
    same_day = _midnight(pair["time_us"], timezone) == _midnight(pair["stored_time_us"], timezone)
    stands = not pair["stored_cancelled"] or (pair["stored_status"], pair["status"]) == ("unpaid", "sale")
    # A source that says when the order changed holds all of it.
    may_be_part = same_day and not replace and pair["updated_us"] is None
    if is_return or (may_be_part and _is_exchange(lines, stored, is_new=bool(added))):
        sold = [line for line in lines if line["quantity"] > 0 and added]
        lines = stored + added + sold
        dated = stored_dated + added
        pair |= {name: pair[f"stored_{name}"] for name in ("time_us", "updated_us")}
        pair |= {name: pair[f"stored_{name}"] or pair[name] for name in ("shopper_id", "store")}
        if from_file or not pair["cancelled"]:  # there the status is the return's, not its order's
            pair["status"] = None
    elif replace:
        return pair
    elif pair["stored_only_returns"] and not pair["only_returns"] and stands:
        if pair["time_us"] > pair["stored_time_us"]:  # no order comes after its return: the id is reused
            return pair
        added = _without(known, given, timezone)
        lines, dated = lines + added, dated + added
        pair |= {"stored_time_us": pair["time_us"], "stored_status": None, "stored_updated_us": None}
    else:
        new = _without(dated, stored_dated, timezone)
        lines += _unaccounted(_without(stored_dated, dated, timezone), _net(lines), stored + new)
        dated = stored_dated + new
    dated.sort(key=lambda line: (line["time_us"], line["item"], line["quantity"]))
    return pair | {
        "lines": orjson.dumps(lines).decode(),
        "returns": orjson.dumps(dated).decode() if dated else None,
    }


def _is_exchange(lines: list[Line], stored: list[Line], is_new: bool) -> bool:
    """It takes back what only the stored order sold, and when new it repeats none of that order's sales."""
    sold, stored_sold = ({_key(line) for line in side if line["quantity"] > 0} for side in (lines, stored))
    taken_back = {_key(line) for line in lines if line["quantity"] < 0} - sold
    return bool(sold and taken_back & stored_sold) and not (is_new and sold & stored_sold)


def _with_times(lines: list[Line], dated: list[Line], order_us: int, timezone: ZoneInfo) -> list[Line]:
    """Every return among the lines. One with no time of its own has its order's."""
    returns = [line | {"time_us": order_us} for line in lines if line["quantity"] < 0]
    return dated + _without(returns, [line | {"time_us": order_us} for line in dated], timezone)


def _without(returns: list[Line], others: list[Line], timezone: ZoneInfo) -> list[Line]:
    """Each other strikes out one return of its item, quantity and minute, or day if either has no clock."""

    def minute(line: Line) -> int:
        return int(line["time_us"] // _MINUTE_US)

    def midnight(line: Line) -> int:
        return _midnight(line["time_us"], timezone) // _MINUTE_US

    for mine, theirs in ((minute, minute), (minute, midnight), (midnight, minute)):
        spare = defaultdict[tuple[str, float, int], list[Line]](list)
        for line in others:
            spare[line["item"], line["quantity"], theirs(line)].append(line)
        rest = []
        for line in returns:
            if alike := spare[line["item"], line["quantity"], mine(line)]:
                alike.pop()
            else:
                rest.append(line)
        returns = rest
        others = [line for alike in spare.values() for line in alike]
    return returns


def _midnight(time_us: int, timezone: ZoneInfo) -> int:
    moment = datetime_of(time_us)
    return day_span(moment.astimezone(timezone).date(), timezone)[0] if moment else time_us


def _unaccounted(returns: list[Line], given: Quantities, stored: list[Line]) -> list[Line]:
    """What a new version of an order lacks of these returns. It may list them, or have a lower quantity."""
    left = _net(stored)
    excess = defaultdict(float, {key: quantity - left[key] for key, quantity in given.items()})
    never_bought = {key for key in map(_key, returns) if key not in given and left[key] < 0}
    lacking = [line for line in stored if _key(line) in never_bought]
    for line in returns:
        if (quantity := round(min(-line["quantity"], excess[_key(line)]), 9)) > 0:
            excess[_key(line)] -= quantity
            lacking.append(line | {"quantity": -quantity})
    return lacking


def _net(lines: list[Line]) -> Quantities:
    quantities: Quantities = defaultdict(float)
    for line in lines:
        quantities[_key(line)] += line["quantity"]
    return quantities


def _key(line: Line) -> tuple[str, bool]:
    return line["item"], (line["price"] or 0) < 0
