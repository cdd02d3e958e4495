"""Formats that a library hands over as a frame: workbooks, Parquet and JSON."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self

import polars as pl

from app.core.errors import BadInput
from app.importer.formats.delimited import lines_of, open_text
from app.importer.formats.source import BLOCK_ROWS, COLUMNS, Record
from app.importer.formats.workbooks import read_sheets
from app.importer.values.ids import VERBATIM_KEY
from app.importer.values.lists import list_cell
from app.importer.vocabulary import DETAIL_HEADERS, LISTS, count_known, key

DOCUMENT_BYTES = 200_000_000
DOCUMENT_OBJECTS, DOCUMENT_VALUES = 5_000_000, 20_000_000
"""Of JSON that is one document, which must be held whole. An object takes far more room than its text."""
_SPARSE_CELLS = 20_000
_FILLED_SHARE = 0.002
# Apart from any name in a user's file.
_LINE, FAULT = "\0line", "\0fault"

Row = tuple[int, dict[str, str | None]]
"""A line's number and its cells by name. What is broken in it stands under `FAULT`."""
_WRAPPERS = ("orders", "transactions", "data", "records", "results")


@dataclass
class FrameSource:
    frame: pl.LazyFrame
    name: str = ""
    unit: str = "row"
    point: bool = True
    keyed: bool = True
    nested: bool = False
    verbatim: bool = False
    remarks: list[str] = field(default_factory=list)

    @classmethod
    def from_rows(cls, rows: Iterable[Row], unit: str) -> Self:
        frames = [pl.DataFrame(schema={_LINE: pl.UInt32})]
        rest = iter(rows)
        keys, count, filled = set[str](), 0, 0
        while block := list(islice(rest, BLOCK_ROWS)):
            names = dict.fromkeys(chain.from_iterable(cells for _, cells in block))
            keys |= names.keys()
            count = count + len(block)
            filled = filled + sum(len(cells) for _, cells in block)
            if len(keys) > COLUMNS:
                raise BadInput(f"It has over {COLUMNS:,} different keys. List the items as values instead.")
            if (cells := count * max(len(keys), 1)) > _SPARSE_CELLS and filled < _FILLED_SHARE * cells:
                raise BadInput("Its records are nearly all empty, or share no keys. Give each the same keys.")
            texts = [pl.Series(name, [cells.get(name) for _, cells in block], pl.String) for name in names]
            lines = pl.Series(_LINE, [line for line, _ in block], pl.UInt32)
            frames.append(pl.DataFrame([lines, *(text.cast(pl.Categorical) for text in texts)]))
        return cls(pl.concat(frames, how="diagonal").lazy(), unit=unit)

    def records(self) -> Iterator[Record]:
        names = self.frame.drop(_LINE, FAULT, strict=False).collect_schema().names()
        if self.keyed:
            yield 0, names
        start, size = 0, 200
        while (block := self.frame.slice(start, size).collect()).height:
            cells = block.drop(_LINE, FAULT, strict=False).cast(pl.String, strict=False).fill_null("")
            yield from zip(block[_LINE], map(list, cells.iter_rows()), strict=False)
            start, size = start + size, BLOCK_ROWS

    def blocks(self, header: Record, wanted: Sequence[int]) -> Iterator[pl.DataFrame]:
        names = self.frame.collect_schema().names()
        indices = [index for index, name in enumerate(names) if name not in (_LINE, FAULT)]
        rows = self.frame.select(
            *(pl.nth(indices[index]).alias(str(index)) for index in wanted),
            line=pl.col(_LINE),
            short=pl.lit(False),
            fault=pl.col(FAULT) if FAULT in names else pl.lit(None, pl.String),
        )
        yield from rows.filter(pl.col("line") > header[0]).collect_batches(chunk_size=5 * BLOCK_ROWS)


def read_workbook(path: Path, size: int, wanted: str | None, folder: Path) -> list[FrameSource]:
    # A cell that holds only a time of day comes with the day on which the workbook's calendar starts.
    cells = pl.selectors.string().str.replace("^(1899-12-3[01]|1904-01-01) ", "")
    return [
        FrameSource(sheet.with_columns(cells).with_row_index(_LINE, 1).lazy(), name, keyed=False)
        for name, sheet in read_sheets(path, size, wanted, folder).items()
    ]


def read_parquet(path: Path) -> FrameSource:
    frame = pl.scan_parquet(path, glob=False).with_row_index(_LINE, 1)
    schema = frame.collect_schema()
    listed = next((name for name in schema if key(name) in LISTS and schema[name] == pl.List), None)
    if listed is not None:
        frame = frame.explode(listed, empty_as_null=True)
        if isinstance(line := frame.collect_schema()[listed], pl.Struct):
            names = [_line_key(part.name, schema) for part in line.fields]
            frame = frame.with_columns(pl.col(listed).struct.rename_fields(names)).unnest(listed)
        else:
            frame = frame.rename({listed: _line_key("item", set(schema) - {listed})})
    for name, kind in frame.collect_schema().items():
        if _is_listing(name) and kind == pl.List(pl.String):
            cell = pl.col(name).list.drop_nulls().map_elements(list_cell, pl.String)
            frame = frame.with_columns(cell)
    durations = pl.selectors.duration().dt.total_seconds()
    blobs = pl.selectors.binary() - pl.selectors.by_name(
        [name for name in frame.collect_schema() if count_known([name])]
    )
    frame = frame.drop(pl.selectors.nested() | blobs).with_columns(
        durations, pl.selectors.float().fill_nan(None)
    )
    return FrameSource(
        frame, nested=listed is not None, verbatim=VERBATIM_KEY in pl.read_parquet_metadata(path)
    )


def read_json(path: Path, encoding: str) -> FrameSource:
    nested = False

    def rows(records: Iterable[tuple[int, Any]]) -> Iterator[Row]:
        nonlocal nested
        for line, record in records:
            order = record if isinstance(record, dict) else {"items": record}
            lists = [v for name, v in order.items() if key(name) in LISTS and isinstance(v, list)]
            nested |= bool(lists)
            fields = _flat(order)
            for entry in lists[0] if lists and lists[0] else [{}]:
                cells = _flat(entry if isinstance(entry, dict) else {"item": entry})
                yield line, fields | {_line_key(name, fields): cell for name, cell in cells.items()}

    with open_text(path, encoding) as text:
        first = text.readline(1_000_000).lstrip("\ufeff")
        wrapped = rf'\s*(\[\s*[\[{{]|\{{\s*"({"|".join(_WRAPPERS)})"\s*:\s*\[|[\[{{]\s*$)'
        text.seek(0)
        if not re.match(wrapped, first) or first.isspace():
            numbered = enumerate(lines_of(text), 1)
            source = FrameSource.from_rows(
                rows((n, _decode(line)) for n, line in numbered if line.strip()), "line"
            )
        elif path.stat().st_size > DOCUMENT_BYTES:
            raise BadInput(
                f"It is one JSON document of over {DOCUMENT_BYTES:,} bytes. Save it as JSON Lines."
            )
        else:
            document = _decode(_within_limits(text.read().lstrip("\ufeff")))
            if isinstance(document, dict):
                lists = (document[name] for name in _WRAPPERS if isinstance(document.get(name), list))
                document = next(lists, [document])
            source = FrameSource.from_rows(rows(enumerate(document, 1)), "record")
    if source.frame.collect_schema().names() == [_LINE, FAULT]:
        raise BadInput(f"Export it again: {source.frame.collect()[FAULT][0]}.")
    source.nested = nested
    return source


def _within_limits(document: str) -> str:
    if document.count("{") + document.count("[") > DOCUMENT_OBJECTS or document.count(",") > DOCUMENT_VALUES:
        raise BadInput(
            f"It is one JSON document of over {DOCUMENT_OBJECTS:,} objects or {DOCUMENT_VALUES:,} values. "
            "Save it as JSON Lines."
        )
    return document


def _decode(text: str) -> Any:
    try:
        # Numbers stay as they were typed, since they may be ids.
        return json.loads(text.rstrip(), parse_int=str, parse_float=str, parse_constant=str)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, " * (error.lineno > 1) + f"column {error.colno}"
        near = text[max(error.pos - 40, 0) : error.pos + 40].strip()
        return {FAULT: f"the JSON is broken or cut off at {where}, near {near!r}"}


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, str | None]:
    cells: dict[str, str | None] = {}
    for name, value in record.items():
        if isinstance(value, dict):
            cells |= _flat(value, f"{prefix}{name}.")
        elif not isinstance(value, list):
            cells[prefix + name] = str(value).lower() if isinstance(value, bool) else value
        elif _is_listing(name) and all(isinstance(entry, str) for entry in value):
            cells[prefix + name] = list_cell(value)
    return cells


def _is_listing(name: str) -> bool:
    """Whether a list under this name is of a product's tags or pictures, which become one cell."""
    return key(name) in (*DETAIL_HEADERS["tags"], *DETAIL_HEADERS["image"])


def _line_key(name: str, order: Iterable[str]) -> str:
    """A line's `id` or `name` is not its order's."""
    return f"item.{name}" if name in ("id", "name") or name in order else name
