"""An event's rows, read by the same stages and profiles as a file."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from zoneinfo import ZoneInfo

import polars as pl

from app.core.errors import BadInput
from app.core.lines import Status
from app.core.products import Cells
from app.importer.formats.frames import FrameSource
from app.importer.items import FindNames, read_item_sheet
from app.importer.options import FileOptions
from app.importer.order_files import read_order_sheet
from app.importer.orders import Orders
from app.importer.profiles import find
from app.importer.sheet import Sheet
from app.importer.statuses import UnclearStatus


def read_order_rows(
    rows: Sequence[Cells], columns: Mapping[str, str], statuses: Mapping[str, Status], timezone: ZoneInfo
) -> Orders:
    """`columns` are the roles' headers in the shop's exports. Those that the rows have are used."""
    usable = {role: header for role, header in columns.items() if find(list(rows[0]), header)}
    options = FileOptions(
        decimal="point", layout="lines", columns=usable, verbatim_ids=True, statuses=statuses
    )
    with _without_values("The order has no line with a SKU or a name, or a value that no export may have."):
        return read_order_sheet(_sheet(rows, options), timezone)


def read_product_rows(rows: Sequence[Cells], find_names: FindNames) -> pl.DataFrame:
    with _without_values("The product has no SKU, and no name or one that several stored items share."):
        return read_item_sheet(
            _sheet(rows, FileOptions(decimal="point", verbatim_ids=True)), find_names
        ).items


def _sheet(rows: Sequence[Cells], options: FileOptions) -> Sheet:
    return Sheet(FrameSource.from_rows(enumerate(rows, 1), "line"), options)


@contextmanager
def _without_values(cause: str) -> Iterator[None]:
    """A file's refusals quote its cells. A webhook's cause is stored and shown, so it must not."""
    try:
        yield
    except UnclearStatus:
        raise
    except BadInput:
        raise BadInput(cause) from None
