"""Which row is the header, and a name for each column."""

from collections import Counter
from collections.abc import Callable, Sequence
from statistics import median_low

from app.importer.formats.source import Record

Score = Callable[[list[str]], int]
"""How much a row looks like the header; 0 if not at all."""


def filled(record: Record) -> int:
    return sum(bool(cell.strip()) for cell in record[1])


def find_header(head: list[Record], score: Score | None) -> Record:
    """The row that `score` likes best, or else the first that is as full as the data."""
    if not head:
        return 0, []
    if score is not None:
        best = max(head[:50], key=lambda record: score(record[1]))
        if score(best[1]):
            return best
    usual = median_low(filled(record) for record in head[len(head) // 2 :])
    # A data frame's index has no name, so its header is one cell short.
    return next(row for row in head if filled(row) + (filled(row) > 1 and not row[1][0].strip()) >= usual)


def distinct_names(headers: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    seen: Counter[str] = Counter()
    for index, header in enumerate(headers):
        name = header or f"column {index + 1}"
        while name in names:
            seen[header] += 1
            name = f"{header} ({seen[header] + 1})"
        names[name] = None
    return list(names)
