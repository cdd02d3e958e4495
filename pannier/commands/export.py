"""`pannier export`: stored transactions to a file."""

from pathlib import Path
from typing import Annotated

import typer

from pannier.terminal import JsonFlag, open_shop, print_result, progress_bars


def export(
    file: Annotated[Path, typer.Argument(help="A .csv or .parquet file to write.")],
    returns: Annotated[
        bool, typer.Option("--returns", help="Add returns, discounts and cancelled orders.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write purchases to a file, a row per transaction and item, with times in UTC."""

    from app.database.bulk import exported_lines
    from app.importer.output import write_frames

    with open_shop(create=False) as shop, progress_bars() as progress:
        rows = write_frames(file, exported_lines(shop.database, returns), progress)
    print_result(as_json, {"file": str(file), "rows": rows}, f"Wrote {rows:,} rows to {file}.")
