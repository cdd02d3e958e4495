"""Who counts as a buyer. Training and serving share these rules."""

FEWEST_BUYERS = 3
"""What fewer buyers have bought could give one of them away. Each anonymous order is a buyer of its own."""

CATCH_ALL_DAYS = 14
_CATCH_ALL_ORDERS_A_DAY = 3


def is_catch_all(orders: int, days: int, span: int) -> bool:
    """Whether a shopper's id is the one that a till gives to anybody: it buys several times on most days.

    `days` counts the days on which it ordered, and `span` those from its first order to its last.
    """
    return days >= max(CATCH_ALL_DAYS, span / 2) and orders >= _CATCH_ALL_ORDERS_A_DAY * days
