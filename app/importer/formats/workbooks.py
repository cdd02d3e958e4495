"""Workbooks, each opened in a process of its own.

The library lays a sheet out as one rectangle, and ends the process if that does not fit in memory. One stray
cell far from the table is enough, so it gets a process that may end, with a limit on its memory.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import fastexcel
import polars as pl

from app.core.errors import BadInput

MEMORY = 800_000_000
MEMORY_PER_BYTE = 20
"""Opening a workbook may take `MEMORY`, and this much more for each of its bytes once unpacked."""


def read_sheets(path: Path, size: int, wanted: str | None, folder: Path) -> dict[str, pl.DataFrame]:
    """The wanted sheet or all visible ones, as text. It writes in `folder`."""
    task = json.dumps([str(path), wanted, str(folder), MEMORY + MEMORY_PER_BYTE * size])
    # -P keeps the working folder off the path, where the user's own app.py would hide ours.
    command = [sys.executable, "-P", "-m", __name__, task]
    done = subprocess.run(command, env=os.environ | {"POLARS_MAX_THREADS": "1"}, capture_output=True)
    if done.returncode:
        raise BadInput(
            "A sheet covers too large an area to be opened, as when a stray cell lies far from the table. "
            "Press Ctrl+End to find it and delete it, or save the table as CSV."
        )
    answer = json.loads(done.stdout)
    if "refusal" in answer:
        raise BadInput(answer["refusal"])
    return {
        name: pl.read_ipc(folder / f"sheet-{number}", memory_map=False)
        for number, name in enumerate(answer["sheets"])
    }


def _convert(path: Path, wanted: str | None, folder: Path) -> list[str]:
    book = fastexcel.read_excel(path.read_bytes())
    names = [name for name in book.sheet_names if wanted is None or name.strip().lower() == wanted.lower()]
    if not names:
        raise BadInput(f"It has no sheet {wanted!r}. Give `--sheet` one of {book.sheet_names}.")
    written: list[str] = []
    for name in names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if sheet.visible == "visible" or wanted is not None:
            columns = (column if column.count() else column.cast(pl.Null) for column in sheet.to_polars())
            pl.DataFrame(list(columns)).write_ipc(folder / f"sheet-{len(written)}")
            written.append(name)
    return written


def _main(path: str, wanted: str | None, folder: str, memory: int) -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        most = resource.getrlimit(resource.RLIMIT_DATA)[1]
        resource.setrlimit(resource.RLIMIT_DATA, (memory if most < 0 else min(memory, most), most))
    try:
        print(json.dumps({"sheets": _convert(Path(path), wanted, Path(folder))}))
    except BadInput as refusal:
        print(json.dumps({"refusal": refusal.message}))
    except (fastexcel.FastExcelError, pl.exceptions.PanicException, OSError) as failure:
        cause = str(failure).partition("\n")[0]
        print(json.dumps({"refusal": f"It is damaged or cut off ({cause}). Export it again."}))


if __name__ == "__main__":
    _main(*json.loads(sys.argv[1]))
