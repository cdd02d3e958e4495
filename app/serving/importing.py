"""Files to the store, for `pannier import`, `pannier import-items` and uploads alike."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl

from app.errors import Conflict
from app.intake.identities import reconcile
from app.intake.items import ItemList, read_items
from app.intake.matching import match_baskets
from app.intake.options import FileOptions
from app.intake.order_files import read_orders
from app.intake.orders import Orders
from app.progress import Progress, silent
from app.store import items as catalogue
from app.store.comparison import Source
from app.store.database import Database
from app.store.nearby import read_nearby_lines
from app.store.reading import stored_times
from app.store.transactions import preview_transactions, read_statuses, store_transactions

_SAMPLE_ITEMS = 5


@dataclass
class Pending:
    """What the earlier files of a dry run would have stored, for the next to be compared with."""

    receipts: list[pl.DataFrame] = field(default_factory=list)
    names: dict[str, str | None] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class OrderImport:
    options: FileOptions
    timezone: ZoneInfo
    dry_run: bool = False
    replace: bool = False
    allow_synthetic: bool = False
    rejects: Path | None = None
    """Where transactions with a bad row go. Without it a bad row refuses the file."""
    pending: Pending | None = None
    """Given for a dry run of several files."""


def read_order_file(
    database: Database | None, path: Path, task: OrderImport, progress: Progress = silent
) -> Orders:
    """`database` has the status words that the shop has explained before, unless there is no store yet."""
    statuses = {**(read_statuses(database) if database else {}), **task.options.statuses}
    return read_orders(path, replace(task.options, statuses=statuses), task.timezone, task.rejects, progress)


def import_orders(
    database: Database, orders: Orders, name: str, task: OrderImport, progress: Progress = silent
) -> dict[str, Any]:
    """Store them whole or not at all, and give the account. A dry run tells any refusal, and raises none."""
    pending, texts = task.pending or Pending(), orders.identities.texts()
    stored_names = pending.names | catalogue.read_names(database, texts)
    aliases = catalogue.read_aliases(database, texts) | pending.aliases
    in_file, renames, aliases = reconcile(orders.identities, orders.names(), stored_names, aliases)
    orders = orders.with_items(in_file)
    if task.pending:
        pending.names = orders.names() | pending.names
        pending.aliases |= aliases
    progress("Comparing with the store", 0, 0)
    times_us, has_ids = orders.lines["time"].dt.epoch("us"), orders.tills is None
    nearby = read_nearby_lines(database, times_us, has_ids, pending.receipts)
    orders = match_baskets(orders, nearby, partial(stored_times, database), task.timezone)
    source = Source(
        partial(orders.batches, progress),
        task.timezone,
        file=name,
        items=orders.items,
        renames=renames,
        aliases=aliases,
        statuses=task.options.statuses,
        replace=task.replace,
        allow_synthetic=task.allow_synthetic,
    )
    try:
        outcome = (
            preview_transactions(database, source, pending.receipts if task.pending else None)
            if task.dry_run
            else store_transactions(database, source)
        )
    except Conflict as refusal:
        raise Conflict(f"{name}: {refusal}") from refusal
    account = {"file": name, "import_id": outcome.import_id} | orders.account()
    if renames:
        old, new = next(iter(renames.items()))
        note = f"Stored items that now have an id take it, as {old!r} takes {new!r}: {len(renames):,}."
        account["notes"] = [*orders.notes, note]
    names = dict.fromkeys(orders.lines["item"].unique()) | orders.names()
    return account | {
        "non_goods": catalogue.find_non_goods(database, names, listed=False),
        "stored": outcome.counts.document(),
        "refusal": outcome.refusal and str(outcome.refusal),
        "sample": orders.sample(),
    }


def read_item_file(database: Database | None, path: Path, options: FileOptions) -> ItemList:
    return read_items(path, options, lambda texts: catalogue.read_names(database, texts) if database else {})


def import_items(database: Database, listed: ItemList, name: str, dry_run: bool) -> dict[str, Any]:
    listing = catalogue.import_items(database, listed.items, name, dry_run=dry_run)
    shown = {"items": len(listed.items), "sample": listed.items.head(_SAMPLE_ITEMS).to_dicts()}
    rows = listed.items.iter_rows(named=True)
    unflagged = {row["item"]: row.get("name") for row in rows if row.get("recommendable") is None}
    shown["non_goods"] = catalogue.find_non_goods(database, unflagged, listed=True)
    return {"file": name} | vars(listed) | listing._asdict() | shown
