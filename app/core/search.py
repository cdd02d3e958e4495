"""Finding catalogue items by words, in any letter case and with or without accents."""

import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

from app.core.catalogue import Catalogue


class SearchEntry(NamedTuple):
    text: str  # the id, name and category
    label: str  # the name, or else the id


def search_entries(catalogue: Catalogue) -> dict[str, SearchEntry]:
    return {
        item: SearchEntry(
            folded(f"{item} {entry.name or ''} {entry.category or ''}"), folded(entry.name or item)
        )
        for item, entry in catalogue.items()
    }


def search(entries: Mapping[str, SearchEntry], query: str) -> list[str]:
    """The items whose id, name or category hold every word: an exact id first, then the closest names."""
    words = folded(query).split()
    if not words:
        return sorted(entries)
    longest, phrase = max(words, key=len), " ".join(words)
    found = [
        (item != query.strip(), not label.startswith(phrase), phrase not in label, len(label), item)
        for item, (text, label) in entries.items()
        if longest in text and all(word in text for word in words)
    ]
    return [item for *_, item in sorted(found)]


def folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    return "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
