"""Labelled tables and lists of shoppers."""

from pathlib import Path
from typing import Any

import polars as pl
from numpy.typing import NDArray

from app.intake.options import FileOptions


def read_table(path: Path, options: FileOptions) -> dict[str, NDArray[Any]]:
    frame = (
        pl.read_parquet(path) if path.suffix == ".parquet" else pl.read_csv(path, infer_schema_length=None)
    )
    return {
        column.name: column.cast(pl.Float64 if column.dtype.is_numeric() else pl.String).to_numpy(
            writable=True
        )
        for column in frame
    }


def read_shopper_ids(path: Path, options: FileOptions) -> list[str]:
    frame = pl.read_parquet(path) if path.suffix == ".parquet" else pl.read_csv(path, infer_schema=False)
    return frame["shopper_id"].cast(pl.String).drop_nulls().unique(maintain_order=True).to_list()
