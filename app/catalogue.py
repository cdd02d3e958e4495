"""What a shop says about its items, apart from selling them."""

import unicodedata
from collections.abc import Mapping
from typing import NamedTuple


class Item(NamedTuple):
    name: str | None = None
    category: str | None = None
    price: float | None = None
    available: bool = True
    recommendable: bool = True
    listed: bool = False


Catalogue = Mapping[str, Item]
UNLISTED = Item()
"""Stands for every item that the catalogue lacks."""


def search(catalogue: Catalogue, query: str) -> list[str]:
    """The items whose id, name or category hold every word: an exact id first, then the closest names."""
    words = _folded(query).split()
    if not words:
        return sorted(catalogue)
    phrase, found = " ".join(words), []
    for item, entry in catalogue.items():
        text = _folded(f"{item} {entry.name or ''} {entry.category or ''}")
        if all(word in text for word in words):
            label = _folded(entry.name or item)
            found.append(
                (item != query.strip(), not label.startswith(phrase), phrase not in label, len(label), item)
            )
    return [item for *_, item in sorted(found)]


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    return "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
