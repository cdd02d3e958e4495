"""Files with a basket per row, respelled as a row per item."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice, pairwise

from app.core.errors import BadInput
from app.importer.formats.frames import FAULT, FrameSource, Row
from app.importer.formats.source import Record
from app.importer.roles import header_score
from app.importer.sheet import Roles, Sheet
from app.importer.vocabulary import LISTS, NO, YES, key

_NUMBERED = re.compile(r"(item|product|sku|article|artikel)(no)?\d+")
_MEASURED = re.compile(r"\d+[-/.]\d+[-/.]\d+.*|-?\d+[.,]\d+|\d+:\d\d.*")
_COMMENT = re.compile(r"# |sep=|```")
_LABEL = re.compile(r"\D{0,12}\d+")
_TICK = re.compile(rf"{YES}|{NO}|\?", re.I)


def to_item_rows(sheet: Sheet, roles: Roles) -> Sheet:
    """The sheet itself if it has a line per item."""
    options = sheet.options
    if options.layout == "lines" or sheet.source.nested:
        return sheet
    given = options.layout == "baskets"
    headed = header_score(options)(sheet.headers)
    numbered = _numbered_columns(sheet)
    if len(numbered) > 1 and "item" not in options.columns:
        return _headed(sheet, numbered, lambda cell: [cell])
    if "item" in roles and (headed or key(sheet.headers[roles["item"][0]]) in LISTS):
        index = roles["item"][0]
        cells = sheet.samples(index)
        if len(cells) and cells.str.contains(r"""^\[(['"].*['"]|[\d, ]*)\]$""").all():
            return _headed(sheet, [index], _literal)
        overflows = max(map(len, sheet.sample), default=0) > len(sheet.headers)
        several = overflows or cells.str.contains(r"[|;,\n]|^\d+ [\d ]+$").any()
        repeats = (
            "transaction_id" in roles and sheet.samples(roles["transaction_id"][0]).is_duplicated().any()
        )
        if given or (key(sheet.headers[index]) in LISTS and several and not repeats):
            return _headed(sheet, [index], _splitter(list(cells)))
    if given or (not headed and not options.columns and _ragged(_untitled(sheet.head))):
        return _bare(sheet)
    return sheet


def _numbered_columns(sheet: Sheet) -> list[int]:
    """The positions of `Item 1, Item 2, ...`, unless that row is a basket of items with such ids."""
    indices = [index for index, header in enumerate(sheet.headers) if _NUMBERED.fullmatch(key(header))]
    if not indices:
        return []
    numbers = [int(re.sub(r"\D", "", key(sheet.headers[index]))) for index in indices]
    counting = numbers[0] < 2 and all(later == earlier + 1 for earlier, later in pairwise(numbers))
    values = {cell.strip() for _, cells in sheet.head if cells != sheet.headers for cell in cells}
    return indices if counting and values.isdisjoint(sheet.headers[index] for index in indices) else []


def _headed(sheet: Sheet, indices: list[int], split: Callable[[str], list[str]]) -> Sheet:
    """Items stand in these columns and past the last header. The other columns describe the order."""
    others = {at: name for at, name in enumerate(sheet.headers) if at not in indices and key(name) != "item"}
    if any(re.fullmatch(r"(quantity|qty|price)\d+", key(name)) for name in others.values()):
        raise BadInput(
            "It has several items with quantities or prices in a row. Save it with a row per item."
        )
    # An order's quantity or price is not that of each item in it.
    unread = dict.fromkeys(("name", "category", "quantity", "returned_quantity", "price", "line_total"), "")

    def rows() -> Iterator[Row]:
        for line, cells in sheet.source.records():
            if line > sheet.header_line and cells != sheet.headers:
                fields: dict[str, str | None] = {
                    name: cells[at] for at, name in others.items() if at < len(cells)
                }
                held = [
                    cell.strip() for at, cell in enumerate(cells) if at in indices or at >= len(sheet.headers)
                ]
                try:
                    items = [item for cell in held if cell for item in split(cell) if item.strip()]
                except (ValueError, SyntaxError):
                    items, fields[FAULT] = held[:1], f"{held[0][:80]!r} is not a list of items"
                if any(held[len(indices) :]) and indices[-1] < max(others, default=0):
                    fields[FAULT] = f"{len(cells)} cells under {len(sheet.headers)} headers"
                for item in items or [""]:
                    yield line, fields | {"item": item}

    columns = {**unread, **sheet.options.columns, "item": "item"}
    return _as_sheet(sheet, rows(), columns, repr(sheet.headers[indices[0]]) + " and on" * (len(indices) > 1))


def _bare(sheet: Sheet) -> Sheet:
    """Every cell is an item, but for a title, a data frame's column numbers and a leading column of ids."""
    head = _untitled(sheet.head[sheet.source.keyed :])
    if not head:
        raise BadInput("It has no data rows.")
    split = _cell_splitter(head)
    baskets = [split(cells) for _, cells in head]
    first = [cell for cell in baskets[0] if cell]
    rest = [cell for cells in baskets[1:] for cell in cells[1:] if cell]
    named = sheet.source.keyed or not all(map(_TICK.fullmatch, first))
    if named and rest and all(map(_TICK.fullmatch, rest)):
        raise BadInput("It has a column per item, with ticks. Save it with a row per item or per basket.")
    counts = first in ([str(n) for n in range(start, start + len(first))] for start in (0, 1))
    numbered = counts and len(first) > 1 and not all(map(str.isdigit, rest))
    leading = [cells[0] for cells in baskets[numbered:]]
    apart = len(leading) >= 4 and len(set(rest)) < len(rest) and not set(leading) & set(rest)
    labelled = apart and len(set(leading)) == len(leading) and all(map(_LABEL.fullmatch, leading))
    if not labelled and ((apart and len(leading) >= 20) or header_score(sheet.options)(first)):
        raise BadInput("Not all of its cells are items. Give it a header such as order_id,date,items.")

    def rows() -> Iterator[Row]:
        for line, cells in islice(sheet.source.records(), sheet.source.keyed, None):
            held = line >= head[0][0] + numbered and not (cells and _COMMENT.match(cells[0]))
            for item in [cell for cell in split(cells)[labelled:] if cell and held] or [""]:
                yield line, {"item": item}

    return _as_sheet(sheet, rows(), {"item": "item"}, "all columns" + " but the first" * labelled)


def _untitled(head: list[Record]) -> list[Record]:
    """Without comments, and without a lone cell that an empty row sets off from the rest."""
    head = [record for record in head if not _COMMENT.match(record[1][0])]
    if len(head) > 2 and head[1][0] - head[0][0] > 1 and head[2][0] - head[1][0] == 1:
        title = [cell for cell in head[0][1] if cell.strip()]
        recurs = any(title[0] in cells for _, cells in head[1:])
        if len(title) == 1 and not recurs and not title[0].replace(" ", "").isdigit():
            return head[1:]
    return head


def _as_sheet(sheet: Sheet, rows: Iterable[Row], columns: dict[str, str], where: str) -> Sheet:
    source = replace(
        FrameSource.from_rows(rows, sheet.source.unit), nested=True, verbatim=sheet.source.verbatim
    )
    spread = Sheet(source, replace(sheet.options, columns=columns))
    spread.notes = [
        *sheet.source.remarks,
        f"Each {source.unit} was read as one basket, with its items in {where}.",
    ]
    return spread


def _ragged(head: list[Record]) -> bool:
    """Rows of many lengths, with no gaps, no dates or amounts, and the same values in different columns."""
    if len(head) < 3:
        return False
    split = _cell_splitter(head)
    rows = ["\0".join(split(cells)).rstrip("\0").split("\0") for _, cells in head]
    cells = [cell for row in rows for cell in row]
    if "" in cells or sum(bool(_MEASURED.fullmatch(cell)) for cell in cells) > len(rows) / 4:
        return False
    shared = {row[0] for row in rows} & {cell for row in rows for cell in row[1:]}
    lengths = [len(row) for row in rows]
    # A table's header is as long as its longest row.
    headless = (
        lengths[0] < max(lengths) or len(set(lengths)) > 3 or bool(set(rows[0]) & set(cells[lengths[0] :]))
    )
    return bool(shared) and len(set(lengths[1:])) > 1 and headless


def _cell_splitter(head: list[Record]) -> Callable[[list[str]], list[str]]:
    """With no other separator in sight, spaces part the items, as in the FIMI format."""
    if all(len(cells) == 1 for _, cells in head):
        quoted = any("," in cells[0] for _, cells in head)
        return lambda cells: [item.strip() for cell in cells for item in cell.split("," if quoted else None)]
    return lambda cells: [cell.strip() for cell in cells]


def _splitter(cells: list[str]) -> Callable[[str], list[str]]:
    mark = max("|;\n,", key=lambda mark: sum(mark in cell for cell in cells))
    if not any(mark in cell for cell in cells):
        mark = " " if all(cell.replace(" ", "").isdigit() for cell in cells) else ","
    return lambda cell: cell.removeprefix("{").removesuffix("}").split(mark)


def _literal(cell: str) -> list[str]:
    """A list as Python or JSON prints it."""
    items = ast.literal_eval(cell)
    if not isinstance(items, list) or not all(isinstance(item, str | int) for item in items):
        raise ValueError(cell)
    return list(map(str, items))
