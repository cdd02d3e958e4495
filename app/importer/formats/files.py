"""From a path to its rows: unpacked, within limits, and told apart by content rather than by name."""

import gzip
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

import polars as pl

from app.core.errors import BadInput
from app.core.scratch import scratch_folder
from app.importer.formats.delimited import DelimitedSource, find_encoding, open_text
from app.importer.formats.frames import read_json, read_parquet, read_workbook
from app.importer.formats.source import RowSource
from app.importer.headers import Score
from app.importer.options import FileOptions
from app.importer.sheet import Sheet

FILE_BYTES = 4_000_000_000
"""Once unpacked."""
WORKBOOK_BYTES = 1_000_000_000
"""Once unpacked. A workbook is held whole."""
GROWTH = 500
"""How many times larger than its archive a file of over 10 MB may be. Orders reach about 20."""

_NOT_DATA = re.compile(r"(^|/)(__MACOSX/|\.|readme|licen[cs]e)|/$|\.(md|pdf|html?|docx?|names)$", re.I)
_UNREAD = {
    b"%PDF": "a PDF",
    b"7z\xbc\xaf": "a 7z archive",
    b"Rar!": "a RAR archive",
    b"\xfd7zX": "an xz archive",
}
_UNREAD |= {b"BZh9": "a bzip2 archive", b"\x28\xb5\x2f\xfd": "a zstd archive", b"SQLi": "a database"}
_FORMATS = "Save it as CSV, XLSX, Parquet or JSON Lines, plain or in a gzip or zip archive."
_DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile)


@contextmanager
def open_sheet(
    path: Path, options: FileOptions, score: Score | None, sheet_score: Callable[[Sheet], int]
) -> Iterator[Sheet]:
    """Of a workbook, the sheet of most `sheet_score`. `-` is standard input. Refusals get the file's name."""
    name = "Standard input" if str(path) == "-" else str(path)
    try:
        with scratch_folder() as folder:
            sources = _sources(_unpacked(path, folder), options, folder)
            yield _choose([Sheet(source, options, score) for source in sources], sheet_score)
    except BadInput as error:
        raise BadInput(f"{name}: {error.message}") from error
    except (*_DAMAGE, RecursionError, UnicodeError, pl.exceptions.ComputeError) as error:
        cause = str(error).partition("\n")[0]
        raise BadInput(f"{name} is damaged or cut off ({cause}). Export it again.") from error
    except OSError as error:
        raise BadInput(f"Cannot read {name}: {error.strerror or error}. Check the path.") from error


def _choose(sheets: list[Sheet], sheet_score: Callable[[Sheet], int]) -> Sheet:
    filled = [sheet for sheet in sheets if sheet.sample] or [sheet for sheet in sheets if sheet.head]
    if not filled:
        raise BadInput("It is empty.")
    most = max(map(sheet_score, filled))
    best = [sheet for sheet in filled if sheet_score(sheet) == most]
    names = [sheet.source.name for sheet in best]
    if len(best) > 1:
        raise BadInput(f"Several sheets hold data. Give `--sheet` one of {names}.")
    if len(sheets) > 1:
        best[0].notes.append(f"Of {len(sheets)} sheets, {names[0]!r} was read. `--sheet` picks another.")
    return best[0]


def _unpacked(path: Path, folder: Path) -> Path:
    if str(path) == "-":
        path = _copy(sys.stdin.buffer, folder / "piped", FILE_BYTES)
    elif not path.is_file():
        with path.open("rb") as pipe:
            path = _copy(pipe, folder / "piped", FILE_BYTES)
    size = path.stat().st_size
    _check_size(size, FILE_BYTES)
    limit = min(FILE_BYTES, max(GROWTH * size, 10_000_000))
    if _magic(path).startswith(b"\x1f\x8b"):
        with gzip.open(path) as packed:
            return _copy(packed, folder / "unpacked", limit)
    if _magic(path) != b"PK\x03\x04":
        return path
    with zipfile.ZipFile(path) as archive:
        if _is_workbook(archive):
            return path
        members = [member for member in archive.infolist() if not _NOT_DATA.search(member.filename)]
        if len(members) != 1:
            names = [PurePosixPath(member.filename).name for member in members[:10]]
            raise BadInput(f"It holds {len(members)} data files {names}. Unzip it and name those to read.")
        _check_size(members[0].file_size, limit)
        try:
            with archive.open(members[0]) as member:
                return _copy(member, folder / "unpacked", limit)
        except RuntimeError as error:
            raise BadInput("It has a password or an unusual compression. Unzip it first.") from error


def _sources(path: Path, options: FileOptions, folder: Path) -> Sequence[RowSource]:
    magic, size = _magic(path), path.stat().st_size
    if magic == b"PAR1":
        return [read_parquet(path)]
    if magic == b"PK\x03\x04":
        with zipfile.ZipFile(path) as archive:
            if not _is_workbook(archive):
                raise BadInput("It is an archive inside an archive. Unzip it first.")
            size = sum(member.file_size for member in archive.infolist())
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        _check_size(size, WORKBOOK_BYTES)
        return read_workbook(path, size, options.sheet, folder)
    if magic in _UNREAD:
        raise BadInput(f"It is {_UNREAD[magic]}. {_FORMATS}")
    encoding = find_encoding(path, options.encoding)
    with open_text(path, encoding) as text:
        start = text.read(1000).lstrip("\ufeff \t\n")
    if re.match(r"<(\?xml|!doctype|html|table)", start, re.I):
        raise BadInput(f"It is a web page or XML, whatever its name says. {_FORMATS}")
    if re.match(r'\{\s*["}]|\[\s*["{\[\]\d]', start):
        return [read_json(path, encoding)]
    return [DelimitedSource(path, encoding, options)]


def _is_workbook(archive: zipfile.ZipFile) -> bool:
    return bool({"[Content_Types].xml", "mimetype"} & set(archive.namelist()))


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _copy(stream: IO[bytes] | gzip.GzipFile, target: Path, limit: int) -> Path:
    with target.open("wb") as file:
        while data := stream.read(1 << 20):
            file.write(data)
            _check_size(file.tell(), limit)
    return target


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise BadInput(f"It comes to more than {limit // 1_000_000:,} MB. Split it into smaller plain files.")
