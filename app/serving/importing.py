"""Files to the database, for `pannier import`, `pannier import-items` and uploads alike."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import polars as pl
from pydantic import BaseModel, ConfigDict, Field

from app.core.errors import BadInput, Conflict
from app.core.progress import Progress, no_progress
from app.database import items as catalogue
from app.database.comparison import IncomingTransactions
from app.database.connection import Database
from app.database.nearby import read_nearby_lines
from app.database.platform_orders import PlatformIds, identify
from app.database.queries import stored_times
from app.database.transactions import preview_transactions, read_statuses, store_transactions
from app.importer.item_ids import Reconciled, reconcile
from app.importer.items import ItemList, read_items
from app.importer.options import DateOrder, DecimalMark, FileOptions, Layout, parse_columns, parse_statuses
from app.importer.order_files import read_orders
from app.importer.orders import Orders
from app.importer.without_ids.matching import match_baskets
from app.serving.fields import Text
from app.serving.shop import Shop

_SAMPLE_ITEMS = 5
_REJECTS_SHOWN = 10
_ID_ROLES = {"transaction_id", "shopper_id", "item"}

Column = Annotated[str, Field(pattern=r"^[a-z_]+=", max_length=1_000)]


@dataclass
class Pending:
    """What the earlier files of a dry run would have stored, for the next to be compared with."""

    receipts: list[pl.DataFrame] = field(default_factory=list)
    names: dict[str, str | None] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)


class ImportRequest(BaseModel):
    """The options of `pannier import` and of `POST /imports`."""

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


def read_order_file(
    database: Database | None,
    path: Path,
    request: ImportRequest,
    timezone: ZoneInfo,
    rejects: Path | None,
    progress: Progress = no_progress,
) -> Orders:
    """`database` has the status words that the shop has explained before, unless there is none yet."""
    shared = request.model_dump(include=set(FileOptions.__dataclass_fields__))
    statuses = (read_statuses(database) if database else {}) | parse_statuses(request.status)
    options = FileOptions(columns=parse_columns(request.column), statuses=statuses, **shared)
    return read_orders(path, options, timezone, rejects, progress)


def import_orders(
    database: Database,
    orders: Orders,
    request: ImportRequest,
    timezone: ZoneInfo,
    earlier: Pending | None = None,
    progress: Progress = no_progress,
) -> dict[str, Any]:
    """Store them whole or not at all, and give the account. A dry run tells any refusal, and raises none."""
    pending = earlier or Pending()
    in_file, renames, aliases = reconcile_items(database, orders, pending)
    orders, platform = _match_webhooks(database, orders.with_items(in_file))
    if earlier:
        pending.names = orders.names() | pending.names
        pending.aliases |= aliases
    progress("Comparing with the database", 0, 0)
    times_us = orders.lines["time"].dt.epoch("us")
    has_ids = orders.tills is None
    nearby = read_nearby_lines(database, times_us, has_ids, pending.receipts)
    orders = match_baskets(orders, nearby, partial(stored_times, database), timezone)
    source = IncomingTransactions(
        partial(orders.batches, progress),
        timezone,
        file=request.name,
        items=orders.items,
        renames=renames,
        aliases=aliases,
        statuses=parse_statuses(request.status),
        platform=platform,
        replace=request.replace,
        allow_synthetic=request.allow_synthetic,
    )
    try:
        outcome = (
            preview_transactions(database, source, pending.receipts if earlier else None)
            if request.dry_run
            else store_transactions(database, source)
        )
    except Conflict as refusal:
        raise Conflict(f"{request.name}: {refusal.message}") from refusal
    summary = {"file": request.name, "import_id": outcome.import_id} | orders.summary()
    if renames:
        old, new = next(iter(renames.items()))
        note = f"Stored items that now have an id take it, as {old!r} takes {new!r}: {len(renames):,}."
        summary["notes"] = [*orders.notes, note]
    names = dict.fromkeys(orders.lines["item"].unique()) | orders.names()
    return summary | {
        "non_goods": catalogue.find_non_goods(database, names, listed=False),
        "stored": outcome.counts.document(),
        "refusal": outcome.refusal and outcome.refusal.message,
        "sample": orders.sample(),
    }


def reconcile_items(database: Database, orders: Orders, pending: Pending) -> Reconciled:
    texts = orders.item_ids.texts()
    stored_names = pending.names | catalogue.read_names(database, texts)
    aliases = catalogue.read_aliases(database, texts) | pending.aliases
    return reconcile(orders.item_ids, orders.names(), stored_names, aliases)


def _match_webhooks(database: Database, orders: Orders) -> tuple[Orders, PlatformIds | None]:
    """Give an export's orders the ids under which its platform's webhooks have stored them."""
    if orders.platform is None or orders.order_ids is None:
        return orders, None
    found, moved = identify(database, orders.platform, orders.order_ids, signed=False)
    columns = {
        f"{orders.platform} {role}": orders.columns[role] for role in _ID_ROLES & orders.columns.keys()
    }
    return orders.with_transactions(moved), PlatformIds(orders.platform, found, columns)


def import_upload(shop: Shop, path: Path, request: ImportRequest) -> dict[str, Any]:
    """Both steps for an uploaded file. It may write beside `path`."""
    rejects = path.with_name("rejects.parquet") if request.skip_bad_rows else None
    try:
        orders = read_order_file(shop.database, path, request, shop.settings.timezone, rejects)
    except BadInput as refusal:
        raise BadInput(refusal.message.replace(str(path), request.name)) from None
    summary = import_orders(shop.database, orders, request, shop.settings.timezone)
    return summary | {"rejects": _first_rejects(rejects) if rejects and orders.rejected else []}


def _first_rejects(rejects: Path) -> list[dict[str, Any]]:
    """The file's own columns come first, and may have any name."""
    first = pl.scan_parquet(rejects, glob=False).head(_REJECTS_SHOWN)
    return first.select(line=pl.nth(-2).cast(pl.Int64), because=pl.nth(-1)).collect().to_dicts()


def read_item_file(database: Database | None, path: Path, options: FileOptions) -> ItemList:
    if database is None:
        return read_items(path, options)
    return read_items(
        path,
        options,
        partial(catalogue.read_names, database),
        partial(catalogue.read_field, database, "group"),
    )


def import_items(database: Database, products: ItemList, name: str, dry_run: bool) -> dict[str, Any]:
    listing = catalogue.import_items(database, products.items, name, dry_run=dry_run)
    shown = {"items": len(products.items), "sample": products.items.head(_SAMPLE_ITEMS).to_dicts()}
    rows = products.items.iter_rows(named=True)
    unflagged = {row["item"]: row.get("name") for row in rows if row.get("recommendable") is None}
    shown["non_goods"] = catalogue.find_non_goods(database, unflagged, listed=True)
    return {"file": name} | vars(products) | listing._asdict() | shown
