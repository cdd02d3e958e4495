"""Who counts as a buyer. Training and serving share these rules."""

MIN_BUYERS = 3
"""What fewer buyers have bought could give one of them away. Each anonymous order is a buyer of its own."""

MIN_CATCH_ALL_ORDERS = 42


def is_catch_all(orders: int, days: int, span: int) -> bool:
    """Whether a shopper's id is the one that a till gives to anybody: it buys too often for a person.

    `days` counts the days on which it ordered, and `span` those from its first order to its last.
    """
    steady = days >= max(14, span / 2) and orders >= 3 * days
    busy = days >= 5 and orders >= 10 * days
    return steady or busy
