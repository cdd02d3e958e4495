"""Returns that arrive apart from their order: each is added once, and outlasts the order's next version."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import orjson
import polars as pl

from app.store.receipts import repack

Line = dict[str, Any]
Pair = dict[str, Any]
Quantities = dict[tuple[str, bool], float]
"""By item, with its discounts apart."""

_ONLY_RETURNS = r'^\[(\{"item":"([^"\\]|\\.)*","quantity":-[^}]*\},?)+\]$'
_MINUTE_US = 60_000_000


def carry_returns(pairs: pl.DataFrame, replace: bool) -> pl.DataFrame:
    """Make each source hold the order with all its returns, so that the merge rule needs no case for them."""
    one_shop = pl.all_horizontal(
        (pl.col(name) == pl.col(f"stored_{name}")).fill_null(True) for name in ("shopper_id", "store")
    )
    given, stored = (pl.col(name).str.contains(_ONLY_RETURNS) for name in ("lines", "stored_lines"))
    pairs = pairs.with_columns(
        concerned=one_shop & (given | stored | pl.col("stored_returns").is_not_null()),
        only_returns=given,
        stored_only_returns=stored & ~pl.col("stored_cancelled"),
    )
    if not pairs["concerned"].any():
        return pairs
    carried = [_carry(pair, replace) for pair in pairs.filter("concerned").to_dicts()]
    repacked = repack(pl.DataFrame(carried, pairs.schema))
    return pl.concat([pairs.filter(~pl.col("concerned")), repacked])


def _carry(pair: Pair, replace: bool) -> Pair:
    lines, stored = orjson.loads(pair["lines"]), orjson.loads(pair["stored_lines"])
    dated, stored_dated = (orjson.loads(pair[name] or "[]") for name in ("returns", "stored_returns"))
    given = _with_times(lines, dated, pair["time_us"])
    known = _with_times(stored, stored_dated, pair["stored_time_us"])
    # A credit note that comes again under its own id and time is no further return.
    is_credit_note = all(line["quantity"] < 0 for line in stored) or _net(lines) == _net(stored)
    if pair["only_returns"] and not (is_credit_note and pair["time_us"] == pair["stored_time_us"]):
        added = _without(given, known)
        lines, dated = stored + added, stored_dated + added
        pair |= {"time_us": pair["stored_time_us"], "status": None, "updated_us": pair["stored_updated_us"]}
    elif replace:
        return pair
    elif pair["stored_only_returns"] and not pair["only_returns"]:
        if pair["time_us"] > pair["stored_time_us"]:  # no order comes after its return: the id is reused
            return pair
        added = _without(known, given)
        lines, dated = lines + added, dated + added
        pair |= {"stored_time_us": pair["time_us"], "stored_status": None, "stored_updated_us": None}
    else:
        lines += _unaccounted(stored_dated, _net(lines), stored)
        dated += _without(stored_dated, dated)
    dated = sorted(dated, key=lambda line: (line["time_us"], line["item"], line["quantity"]))
    return pair | {
        "lines": orjson.dumps(lines).decode(),
        "returns": orjson.dumps(dated).decode() if dated else None,
    }


def _with_times(lines: list[Line], dated: list[Line], order_us: int) -> list[Line]:
    """Every return among the lines. One with no time of its own has its order's."""
    returns = [line | {"time_us": order_us} for line in lines if line["quantity"] < 0]
    return dated + _without(returns, [line | {"time_us": order_us} for line in dated])


def _without(returns: Iterable[Line], others: Iterable[Line]) -> list[Line]:
    """Each of the others strikes out one return of the same item, quantity and minute."""

    def identity(line: Line) -> tuple[str, float, int]:
        return line["item"], line["quantity"], line["time_us"] // _MINUTE_US

    spare, rest = Counter(map(identity, others)), []
    for line in returns:
        spare[identity(line)] -= 1
        if spare[identity(line)] < 0:
            rest.append(line)
    return rest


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
