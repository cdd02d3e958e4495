"""What the benchmarks share: their data folder, and the way they print."""

import argparse
import os
import platform
from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl

from app.core.baskets import TrainingData
from app.database.bulk import training_data_from_lines


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the folder of data sets; see docs/benchmarks.md")
    return arguments


def read_training_data(path: Path) -> TrainingData:
    return training_data_from_lines(pl.read_parquet(path))


def hardware() -> str:
    return f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, ready for the docs."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
