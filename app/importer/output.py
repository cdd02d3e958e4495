"""Frames to a CSV, Parquet or JSON Lines file, whole or not at all."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from app.core.errors import BadInput
from app.core.progress import Progress, no_progress
from app.core.scratch import scratch_folder
from app.importer.values.ids import VERBATIM_KEY, escape_formula, escape_id

_TEXTS = (pl.String, pl.Categorical, pl.Enum)


def write_frames(
    path: Path, frames: Iterable[pl.DataFrame], progress: Progress = no_progress, *, as_found: bool = False
) -> int:
    """Write frames of one schema, holding one at a time, and return the number of rows.

    Ids are marked so that an import keeps them exactly, unless they are still `as_found` in a user's file.
    """
    write = _WRITERS.get(path.suffix.lower())
    if write is None:
        raise BadInput(f"Cannot tell what to write to {path}. End its name in {', '.join(_WRITERS)}.")
    if not path.parent.is_dir():
        raise BadInput(f"The folder {path.parent} does not exist. Create it, or write elsewhere.")
    if path.is_dir():
        raise BadInput(f"{path} is a folder. Name a file to write.")
    rows = 0

    def counted(frame: pl.DataFrame) -> pl.DataFrame:
        nonlocal rows
        rows += frame.height
        progress("Writing rows", rows, 0)
        return frame

    try:
        with scratch_folder(path.parent) as folder:
            draft = folder / "draft"
            write(draft, map(counted, frames), as_found)
            draft.replace(path)
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror or error}. Write elsewhere.") from error
    return rows


def _write_csv(draft: Path, frames: Iterable[pl.DataFrame], as_found: bool) -> None:
    def safe(index: int, name: str) -> pl.Expr:
        text = pl.nth(index).cast(pl.String)
        return (escape_formula(text) if as_found else escape_id(text, name)).alias(name)

    with draft.open("wb") as file:
        for number, frame in enumerate(frames):
            if number == 0:
                header = pl.DataFrame({"": frame.columns}).select(safe(0, "")).transpose()
                header.write_csv(file, include_header=False)
            kinds = enumerate(frame.schema.items())
            texts = [safe(index, name) for index, (name, kind) in kinds if kind in _TEXTS]
            _dated(frame).with_columns(texts).write_csv(file, include_header=False)


def _write_json_lines(draft: Path, frames: Iterable[pl.DataFrame], as_found: bool) -> None:
    with draft.open("wb") as file:
        for frame in frames:
            _dated(frame).write_ndjson(file)


def _write_parquet(draft: Path, frames: Iterable[pl.DataFrame], as_found: bool) -> None:
    # Polars cannot append to a Parquet file, but it can stream many into one.
    parts = []
    for number, frame in enumerate(frames):
        parts.append(draft.with_name(str(number)))
        frame.write_parquet(parts[-1], compression="lz4", statistics=False)
    whole = pl.scan_parquet(parts, glob=False) if parts else pl.LazyFrame()
    whole.sink_parquet(draft, metadata=None if as_found else {VERBATIM_KEY: "true"})


def _dated(frame: pl.DataFrame) -> pl.DataFrame:
    zoned = pl.selectors.datetime(time_zone="*")
    return frame.with_columns(zoned.dt.convert_time_zone("UTC").dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ"))


_WRITERS = {".csv": _write_csv, ".parquet": _write_parquet, ".jsonl": _write_json_lines}
