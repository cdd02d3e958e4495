"""What a shop says about its items, apart from selling them."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple


class Item(NamedTuple):
    name: str | None = None
    category: str | None = None
    price: float | None = None
    available: bool = True
    recommendable: bool = True
    listed: bool = False
    in_stock: bool = False
    """Whether the shop has said that it is available, which is otherwise only assumed."""
    name_is_private: bool = False
    """Whether only one buyer's orders call it so."""
    group: str | None = None
    """The product that it is a variant of."""
    tags: tuple[str, ...] = ()
    cost: float | None = None
    url: str | None = None
    image: str | None = None

    def document(self) -> dict[str, Any]:
        return {field: value for field, value in self._asdict().items() if field not in _INTERNAL}


Catalogue = Mapping[str, Item]
UNLISTED = Item()
"""Stands for every item that the catalogue lacks."""
_INTERNAL = ("in_stock", "name_is_private")
_CODE = re.compile(r"(?=.*[0-9])[A-Za-z0-9_./#-]+")


def is_custom(item: str, entry: Item) -> bool:
    """Whether it may be a line that a customer typed: it goes by its name, and is unlisted or hidden."""
    goes_by_name = entry.name == item if entry.name else not _CODE.fullmatch(item)
    return goes_by_name and not (entry.listed and entry.recommendable)
