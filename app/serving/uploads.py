"""An uploaded orders file to the store, read as `pannier import` reads one."""

from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import polars as pl
from pydantic import BaseModel, ConfigDict, Field

from app.errors import BadInput
from app.fields import Text
from app.intake.options import DateOrder, DecimalMark, FileOptions, Layout, parse_columns, parse_statuses
from app.serving.importing import OrderImport, import_orders, read_order_file
from app.store.database import Database

_REJECTS_SHOWN = 10

Column = Annotated[str, Field(pattern=r"^[a-z_]+=", max_length=1_000)]


class Upload(BaseModel):
    """The options of `pannier import`."""

    model_config = ConfigDict(extra="forbid")

    name: Text = Field("The file", description="What to call the file in the reply.")
    dry_run: bool = Field(False, description="Tell what the import would do, and store nothing.")
    column: list[Column] = Field([], max_length=20, description="ROLE=HEADER, as `--column` takes it.")
    status: list[Text] = Field(
        [], max_length=100, description="WORDS=sale, unpaid or cancelled. It is remembered."
    )
    layout: Layout | None = None
    date_order: DateOrder | None = Field(None, description="Which comes first in 03/02/26.")
    decimal: DecimalMark | None = None
    separator: str | None = Field(None, max_length=10)
    encoding: str | None = Field(None, pattern=r"^[\w -]{1,40}$")
    sheet: Text | None = None
    verbatim_ids: bool = Field(False, description="Keep ids such as 17.0 or guest as they stand.")
    skip_bad_rows: bool = Field(False, description="Leave out transactions with a bad row; store the rest.")
    replace: bool = Field(False, description="Let the file overrule stored orders that it contradicts.")
    allow_synthetic: bool = Field(False, description="Let generated baskets join real transactions.")

    def file_options(self) -> FileOptions:
        shared = self.model_dump(include=set(FileOptions.__dataclass_fields__))
        return FileOptions(columns=parse_columns(self.column), statuses=parse_statuses(self.status), **shared)


def import_upload(database: Database, timezone: ZoneInfo, path: Path, upload: Upload) -> dict[str, Any]:
    """Whole or not at all. It may write beside `path`."""
    rejects = path.with_name("rejects.parquet")
    task = OrderImport(
        upload.file_options(),
        timezone,
        dry_run=upload.dry_run,
        replace=upload.replace,
        allow_synthetic=upload.allow_synthetic,
        rejects=rejects if upload.skip_bad_rows else None,
    )
    try:
        orders = read_order_file(database, path, task)
    except BadInput as refusal:
        raise BadInput(str(refusal).replace(str(path), upload.name)) from None
    account = import_orders(database, orders, upload.name, task)
    return account | {"rejects": _first_rejects(rejects) if orders.rejected else []}


def _first_rejects(rejects: Path) -> list[dict[str, Any]]:
    """The file's own columns come first, and may have any name."""
    first = pl.scan_parquet(rejects, glob=False).head(_REJECTS_SHOWN)
    return first.select(line=pl.nth(-2).cast(pl.Int64), because=pl.nth(-1)).collect().to_dicts()
