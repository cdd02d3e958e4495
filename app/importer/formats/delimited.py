"""Text with a separator. Polars reads the regular stretches, and the csv module the rest."""

import codecs
import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, filterfalse, islice
from pathlib import Path
from typing import TextIO

import chardet
import polars as pl

from app.core.errors import BadInput
from app.importer.formats.source import Record
from app.importer.options import FileOptions
from app.importer.vocabulary import count_known

LINE_CHARACTERS = 10_000_000
_BLOCK = 2_000_000
_SEPARATORS = "\t;|,"
_SAMPLE = 200_000
_CODE_PAGES = (874, 932, 949, *range(1250, 1259))
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "gb18030", "big5", *(f"cp{n}" for n in _CODE_PAGES)]
_ASK_ENCODING = "Name its encoding with `--encoding`, such as cp1252, cp1251, shift_jis or utf-16-le."
_OPEN_QUOTE = "a quotation mark is never closed; the file may be cut off"


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    try:
        with path.open(encoding=encoding) as text:
            yield text
    except UnicodeError as error:
        raise BadInput(f"It is cut off, or is not {encoding} throughout. {_ASK_ENCODING}") from error


def find_encoding(path: Path, given: str | None) -> str:
    if given:
        try:
            "".encode(given)
        except LookupError:
            raise BadInput(f"There is no encoding called {given!r}. {_ASK_ENCODING}") from None
        return codecs.lookup(given).name
    # A whole file may not fit in memory, and only lines with bytes past ASCII tell encodings apart.
    with path.open("rb") as file:
        lines = iter(partial(file.readline, _BLOCK), b"")
        sample = bytearray(next(lines, b""))
        for line in filterfalse(bytes.isascii, lines):
            if len(sample) > _SAMPLE:
                break
            sample += line
    found = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise BadInput(f"It does not read as text. {_ASK_ENCODING}")
    return codecs.lookup(found).name


def lines_of(text: TextIO) -> Iterator[str]:
    while line := text.readline(LINE_CHARACTERS):
        if len(line) == LINE_CHARACTERS:
            raise BadInput(f"A line is over {LINE_CHARACTERS:,} characters long. Save a row per line.")
        yield line.lstrip("\ufeff")


class DelimitedSource:
    name, unit = "", "line"
    keyed = nested = verbatim = False

    def __init__(self, path: Path, encoding: str, options: FileOptions) -> None:
        csv.field_size_limit(LINE_CHARACTERS)
        self._path, self._encoding = path, encoding
        with open_text(path, encoding) as text:
            head = list(islice(lines_of(text), 200))
        if head and head[0].count("\0") > len(head[0]) / 3:
            raise BadInput(f"It does not read as text. {_ASK_ENCODING}")
        given = {"tab": "\t", "\\t": "\t", "space": " "}.get(options.separator or "", options.separator)
        if given is not None and (len(given.encode()) != 1 or given in '"\r\n'):
            raise BadInput("`--separator` takes one ASCII character, or the word tab or space.")
        self.separator = given or max(_SEPARATORS, key=lambda separator: _fit(head, separator))
        if given is None and not _fit(head, self.separator)[1]:
            self.separator = ","
        self.point = self.separator == ","
        guessed = not options.encoding and not encoding.startswith(("ascii", "utf"))
        label = re.sub("^cp", "Windows-", encoding)
        self.remarks = [
            f"The text was read as {label}. If names look wrong, `--encoding` names another."
        ] * guessed

    def records(self) -> Iterator[Record]:
        with open_text(self._path, self._encoding) as text:
            for first, _, cells, _ in _parse(lines_of(text), self.separator):
                yield first, cells

    def blocks(self, header: Record, wanted: Sequence[int]) -> Iterator[pl.DataFrame]:
        start, names = header
        schema = {str(index): pl.String for index in range(len(names))}
        mark = f"\\x{ord(self.separator):02x}"
        cell = rf'(?:"(?:[^"]|"")*"|[^"{mark}]*)'
        regular = f"^{cell}(?:{mark}{cell}){{{len(names) - 1}}}$"
        with open_text(self._path, self._encoding) as text:
            lines = lines_of(text)
            # Line by line, so that a stray quotation mark in a title cannot read ahead.
            done = sum(1 for _ in islice(lines, max(start - 1, 0)))
            done += next(_parse(lines, self.separator))[1] if start else 0
            while block := text.read(_BLOCK) + next(lines, ""):
                rows = pl.Series([block]).str.strip_suffix("\n").str.split("\n")[0]
                if 1 < len(names) < 300 and rows.str.contains(regular).all():
                    yield pl.read_csv(
                        block.encode(), has_header=False, separator=self.separator, schema=schema
                    ).select(
                        *map(str, wanted),
                        line=pl.int_range(done + 1, done + 1 + len(rows), dtype=pl.UInt32),
                        short=pl.lit(False),
                        fault=pl.lit(None, pl.String),
                    )
                    done += len(rows)
                else:
                    parsed = list(_parse(chain(io.StringIO(block), lines), self.separator, len(rows)))
                    yield self._irregular(parsed, done, names, wanted)
                    done += parsed[-1][1]

    def _irregular(
        self,
        parsed: list[tuple[int, int, list[str], str]],
        done: int,
        names: list[str],
        wanted: Sequence[int],
    ) -> pl.DataFrame:
        width = len(names)
        named = max((index + 1 for index, name in enumerate(names) if name.strip()), default=width)
        rows, marks = [], []
        for first, _, cells, ending in parsed:
            short, fault = len(cells) < named, None
            if ending == _OPEN_QUOTE:
                fault = ending
            elif any(map(str.strip, cells[width:])):
                fault = (
                    f"{len(cells)} cells under {width} headers, ending in {cells[-1][:60]!r}; "
                    f"a cell that holds {self.separator!r} needs quotation marks"
                )
                cells[width - 1 :] = [self.separator.join(cells[width - 1 :])]
            elif short and not ending:
                fault = f"the file is cut off after {cells[-1][:60]!r}, in column {names[len(cells) - 1]!r}"
            rows.append(cells + [""] * (width - len(cells)))
            marks.append((done + first, short, fault))
        schema = {"line": pl.UInt32, "short": pl.Boolean, "fault": pl.String}
        columns = pl.DataFrame({str(index): [row[index] for row in rows] for index in wanted})
        return columns.hstack(pl.DataFrame(marks, schema, orient="row"))


def _parse(
    lines: Iterable[str], separator: str, until: float = float("inf")
) -> Iterator[tuple[int, int, list[str], str]]:
    """Each row's first and last line, cells and ending, for the rows that begin by line `until`."""
    ahead: deque[str] = deque()
    taken: list[str] = []
    rest = iter(lines)

    def feed() -> Iterator[str]:
        while line := ahead.popleft() if ahead else next(rest, ""):
            taken.append(line)
            yield line

    done, reader, width = 0, None, 0
    while done < until or ahead:
        reader = reader or csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True)
        try:
            cells = next(reader, None)
            if cells is None:
                return
            ending = "\n" if taken[-1].endswith("\n") else ""
            if len(cells) < width or len(taken) > 1:
                _check_quotes(cells, taken, separator)
        except csv.Error:
            # Only the first line is to blame. Those that its quotation mark swallowed are read again.
            ahead.extendleft(reversed(taken[1:]))
            del taken[1:]
            line, reader = taken[0].rstrip("\n"), None
            quoted = re.compile(rf'(?: *"((?:[^"]|"")*)" *|(.*?))(?:{re.escape(separator)})')
            cells = [inside.replace('""', '"') or bare for inside, bare in quoted.findall(line + separator)]
            ending = _OPEN_QUOTE if line.count('"') % 2 else "\n"
            if separator == "\t":  # programs that write tabs often quote nothing, so the mark is text
                cells = line.split("\t")
                ending = "\n" if taken[0].endswith("\n") else ending
        yield done + 1, done + len(taken), cells, ending
        done = done + len(taken)
        width = max(width, len(cells))
        taken.clear()


def _check_quotes(cells: list[str], lines: list[str], separator: str) -> None:
    """Raise if a stray quotation mark has swallowed cells or rows, up to another that happens to close it."""
    if separator == "\t":
        stray = any("\t" in cell for cell in cells)
    else:  # each line would be a whole row, and they all begin alike
        whole = all(line.count(separator) >= len(cells) - 1 for line in lines)
        starts = {re.sub(r"\d+|[^\W\d]+", _kind_of, line.partition(separator)[0]) for line in lines}
        stray = len(lines) > 1 and len(cells) > 1 and whole and len(starts) == 1 and "0" in min(starts)
    if stray:
        raise csv.Error


def _kind_of(characters: re.Match[str]) -> str:
    return "0" if characters[0].isdigit() else "a"


def _fit(head: list[str], separator: str) -> tuple[int, int]:
    """How well a separator splits these lines: known headers in one row, then rows of one width."""
    rows = [cells for _, _, cells, _ in _parse(head, separator) if len(cells) > 1]
    widths = Counter(map(len, rows))
    return max(map(count_known, rows[:50]), default=0), max(widths.values(), default=0)
