"""Limits that files and requests share."""

from datetime import timedelta

ID_LENGTH = 256
TEXT_LENGTH = 1_000
"""Of an item's name, category, group or tag."""
URL_LENGTH = 4_000
TAGS = 250
"""Of one item."""
AMOUNT = 1e12
"""The largest magnitude of a quantity or price."""
FUTURE = timedelta(days=1)
"""How far ahead of now a transaction may lie. A later one comes from a wrong clock."""
HISTORY = 500
"""A request reads this many of a shopper's newest transactions, so training may use no more."""
CHAIN_STEPS = 1_000
"""Of the paper recipe's Markov chain."""
