"""`pannier export`: stored transactions to a file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from pannier.terminal import JsonFlag, open_store, print_json, progress_bars, say


def export(
    file: Annotated[Path, typer.Argument(help="A .csv or .parquet file to write.")],
    returns: Annotated[
        bool, typer.Option("--returns", help="Add returns, discounts and cancelled orders.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write purchases to a file, a row per transaction and item, with times in UTC."""
    import polars as pl

    from app.output import write_frames
    from app.settings import load_settings
    from app.store.reading import exported_lines

    with open_store(load_settings(), create=False) as database, progress_bars() as progress:

        def batches() -> Iterator[pl.DataFrame]:
            done = 0
            for batch in exported_lines(database, returns):
                yield batch
                done += batch.height
                progress("Writing rows", done, 0)

        rows = write_frames(file, batches())
    if as_json:
        print_json({"file": str(file), "rows": rows})
    else:
        say(f"Wrote {rows:,} rows to {file}.")
