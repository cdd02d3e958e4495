"""What a shop says about its items, apart from selling them."""

from collections.abc import Mapping
from typing import NamedTuple


class Item(NamedTuple):
    name: str | None = None
    category: str | None = None
    price: float | None = None
    available: bool = True
    recommendable: bool = True


Catalogue = Mapping[str, Item]
UNLISTED = Item()
"""Stands for every item that the catalogue lacks."""
