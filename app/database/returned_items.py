"""The items that shoppers have given back in full."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import orjson
from sqlalchemy import Connection, bindparam, select

from app.core.arrays import Ints
from app.core.baskets import Histories
from app.database.connection import is_in
from app.database.schema import transactions

_t = transactions.c
_NOTHING = 1e-9


def returned_in_full(
    connection: Connection,
    shoppers: Sequence[str],
    histories: Histories,
    keys: Sequence[tuple[int, int]],
    with_returns: Sequence[str | None],
    code: Mapping[str, int],
) -> dict[int, Ints]:
    """The items of which nothing was kept, for each shopper's position that has any.

    For each entry of the histories, `keys` has its time and arrival, and `with_returns` its lines if one is a
    return.
    """
    baskets = histories.baskets
    lines = {entry: _quantities(text, code) for entry, text in enumerate(with_returns) if text}
    last_return = defaultdict[int, dict[int, int]](dict)  # the time of each, by shopper and item
    for entry, quantities in lines.items():
        given_back = (item for item, quantity in quantities.items() if quantity < _NOTHING)
        last_return[int(baskets.shopper[entry])].update(dict.fromkeys(given_back, keys[entry][0]))

    # Only the purchases of what was returned, and not bought again since, need their quantities.
    doubtful, purchases = {}, set[int]()
    for shopper, returns in last_return.items():
        first, end = baskets.starts[histories.bounds[shopper : shopper + 2]]
        places = first + np.flatnonzero(np.isin(baskets.items[first:end], list(returns)))
        entries = np.searchsorted(baskets.starts, places, "right") - 1
        bought = list(zip(baskets.items[places].tolist(), entries.tolist(), strict=True))
        bought_again = {item for item, entry in bought if keys[entry][0] > returns[item]}
        doubtful[shopper] = returns.keys() - bought_again
        purchases.update(entry for item, entry in bought if item in doubtful[shopper])
    unread = purchases - lines.keys()
    if wanted := {(shoppers[baskets.shopper[entry]], *keys[entry]): entry for entry in unread}:
        theirs = is_in(connection, _t.shopper_id, {shopper for shopper, _, _ in wanted})
        then = _t.time_us.in_(bindparam("times", list({time for _, time, _ in wanted}), literal_execute=True))
        rows = connection.execute(
            select(*_t["shopper_id", "time_us", "arrival", "lines"]).where(theirs, then)
        )
        lines |= {wanted[row[:3]]: _quantities(row.lines, code) for row in rows if row[:3] in wanted}

    kept = {shopper: dict.fromkeys(items, 0.0) for shopper, items in doubtful.items()}
    # Of two entries with one time, as in a file with only dates, the return came second.
    for entry in sorted(lines, key=lambda entry: (keys[entry][0], with_returns[entry] is not None)):
        quantities = lines[entry]
        own = kept[int(baskets.shopper[entry])]
        for item in own.keys() & quantities.keys():
            own[item] = max(own[item] + quantities[item], 0)  # a return may be of a purchase not on record
    gone = {shopper: [item for item in own if own[item] < _NOTHING] for shopper, own in kept.items()}
    return {shopper: np.array(sorted(items), np.int32) for shopper, items in gone.items() if items}


def _quantities(lines: str, code: Mapping[str, int]) -> dict[int, float]:
    """Net of returns, by the item's code. A sale at a negative price is a discount."""
    quantities = defaultdict[int, float](float)
    for line in orjson.loads(lines):
        if line["item"] in code and (line["quantity"] <= 0 or (line["price"] or 0) >= 0):
            quantities[code[line["item"]]] += line["quantity"]
    return quantities
