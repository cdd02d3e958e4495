"""An uploaded orders file to the store, read as `pannier import` reads one."""

from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import polars as pl
from pydantic import BaseModel, ConfigDict, Field, field_validator

from app.errors import BadInput
from app.fields import Text
from app.intake.options import DateOrder, DecimalMark, FileOptions, Layout
from app.intake.orders import read_orders
from app.store.database import Database
from app.store.transactions import store_transactions

_REJECTS_SHOWN = 10

Column = Annotated[str, Field(pattern=r"^[a-z_]+=", max_length=1_000)]


class Upload(BaseModel):
    """The options of `pannier import`."""

    model_config = ConfigDict(extra="forbid")

    name: Text = Field("The file", description="What to call the file in the reply.")
    dry_run: bool = Field(False, description="Tell how the file is read, and store nothing.")
    column: list[Column] = Field([], max_length=20, description="ROLE=HEADER, as `--column` takes it.")
    layout: Layout | None = None
    date_order: DateOrder | None = Field(None, description="Which comes first in 03/02/26.")
    decimal: DecimalMark | None = None
    separator: str | None = Field(None, max_length=10)
    encoding: str | None = Field(None, pattern=r"^[\w -]{1,40}$")
    sheet: Text | None = None
    verbatim_ids: bool = Field(False, description="Keep ids such as 17.0 or guest as they stand.")
    skip_bad_rows: bool = Field(False, description="Leave out transactions with a bad row; store the rest.")
    replace: bool = Field(False, description="Let a stored id take another day, store or shopper.")
    allow_synthetic: bool = Field(False, description="Let generated baskets join real transactions.")

    @field_validator("column")
    @classmethod
    def _each_role_once(cls, columns: list[str]) -> list[str]:
        if len({column.partition("=")[0] for column in columns}) < len(columns):
            raise ValueError("Give each role once")
        return columns

    def file_options(self) -> FileOptions:
        shared = self.model_dump(include=set(FileOptions.__dataclass_fields__))
        told = (column.partition("=") for column in self.column)
        return FileOptions(columns={role: headers.strip() for role, _, headers in told}, **shared)


def import_upload(database: Database, timezone: ZoneInfo, path: Path, upload: Upload) -> dict[str, Any]:
    """Whole or not at all. It may write beside `path`."""
    rejects = path.with_name("rejects.parquet")
    try:
        orders = read_orders(path, upload.file_options(), timezone, rejects if upload.skip_bad_rows else None)
    except BadInput as refusal:
        raise BadInput(str(refusal).replace(str(path), upload.name)) from None
    account = orders.account() | {"file": upload.name, "sample": orders.sample(), "stored": None}
    account["rejects"] = _first_rejects(rejects) if orders.rejected else []
    if not upload.dry_run:
        stored = store_transactions(
            database,
            orders.batches(),
            timezone=timezone,
            replace=upload.replace,
            items=orders.items,
            allow_synthetic=upload.allow_synthetic,
        )
        account["stored"] = stored.document()
    return account


def _first_rejects(rejects: Path) -> list[dict[str, Any]]:
    """The file's own columns come first, and may have any name."""
    first = pl.scan_parquet(rejects, glob=False).head(_REJECTS_SHOWN)
    return first.select(line=pl.nth(-2).cast(pl.Int64), because=pl.nth(-1)).collect().to_dicts()
