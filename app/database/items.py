"""The catalogue."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from typing import Any, Literal, NamedTuple

import polars as pl
from sqlalchemy import Connection, delete, select, true

from app.core.catalogue import Item, is_custom
from app.core.errors import Conflict, NotFound
from app.database import counters, row_changes
from app.database.connection import Database, is_in, lock_transactions
from app.database.imports import forget_items, new_write_id, record_import
from app.database.item_names import buyer_digest, filled, without_names_of
from app.database.item_search import held_items
from app.database.non_goods import is_non_goods
from app.database.row_changes import Changes, Entry, changes_between, read_entries, write_changes
from app.database.schema import aliases, platform_products
from app.database.schema import items as table


class CatalogueRevision(NamedTuple):
    revision: int
    deleted_items: int


class ItemCounts(NamedTuple):
    """What a catalogue file does to its items."""

    new: int
    unchanged: int
    changed: int
    import_id: int | None = None


def import_items(database: Database, items: pl.DataFrame, file: str, *, dry_run: bool = False) -> ItemCounts:
    """Set the fields that the frame has, for distinct items. A null leaves the stored value alone."""
    given = {row.pop("item"): row_changes.without_nulls(row) for row in items.iter_rows(named=True)}
    with database.read() if dry_run else database.write() as connection:
        if not dry_run:
            lock_transactions(connection, alone=False)
            lock_catalogue(connection)
        changes = _listed(connection, given)
        new = sum(before is None for before, _ in changes.values())
        counts = {"new": new, "unchanged": len(given) - len(changes), "changed": len(changes) - new}
        if dry_run:
            return ItemCounts(**counts)
        write_changes(connection, table, changes)
        import_id = record_import(connection, new_write_id(), "items", file, counts, 0, {"items": changes})
    return ItemCounts(**counts, import_id=import_id)


def set_items(database: Database, changes: Iterable[Mapping[str, Any]]) -> None:
    """Each change has an `item` and the fields to set; None clears one. Later changes win."""
    given = defaultdict[str, dict[str, Any]](dict)
    for change in changes:
        given[change["item"]] |= {name: value for name, value in change.items() if name != "item"}
    with database.write() as connection:
        lock_catalogue(connection)
        write_changes(connection, table, _listed(connection, given))


def follow_items(connection: Connection, given: Mapping[str, Entry], withdrawn: Set[str]) -> None:
    """List the given items, and make those of the withdrawn that are stored unavailable."""

    def changes() -> Changes:
        stored = read_entries(connection, table, withdrawn - given.keys())
        wanted = {item: entry | {"available": False} for item, entry in stored.items()}
        return changes_between(stored, wanted) | _listed(connection, given)

    if changes():  # every sale sends its product again, mostly with nothing new
        lock_catalogue(connection)
        write_changes(connection, table, changes())


def note_items(
    connection: Connection, sold: Iterable[str], described: pl.DataFrame | None, renames: Mapping[str, str]
) -> Changes:
    """Record the items of incoming transactions, and fill what the catalogue lacks from their lines."""
    given: dict[str, Entry] = {item: {} for item in (*sold, *renames.values())}
    for row in described.iter_rows(named=True) if described is not None else ():
        if (item := row.pop("item")) in given:
            given[item] = row_changes.without_nulls(row)

    def changes() -> Changes:
        stored = read_entries(connection, table, [*given, *renames])
        inherited = {new: stored[old] for old, new in renames.items() if old in stored}
        wanted = {
            item: filled(inherited.get(item, {}) | stored.get(item, {}), row) for item, row in given.items()
        }
        return changes_between(stored, {**wanted, **dict.fromkeys(renames)})

    if not changes():  # most writes bring nothing new, and need not queue for the lock
        return {}
    lock_catalogue(connection)
    write_changes(connection, table, made := changes())
    return made


def delete_item(database: Database, item: str) -> None:
    with database.write() as connection:
        lock_transactions(connection, alone=True)
        lock_catalogue(connection)
        if not (stored := read_entries(connection, table, [item])):
            raise NotFound("No item with this id is stored. Ids keep their case and leading zeros.")
        if held_items(connection, [item]):
            raise Conflict('A stored order holds this item. To stop offering it, set "recommendable": false.')
        write_changes(connection, table, changes_between(stored, {item: None}))


def forget_buyers(connection: Connection, buyers: Iterable[str], bought: Set[str]) -> None:
    """Remove the names that only they gave, and their unlisted items if no stored order holds those.

    Any other custom line that no order holds goes too: it may be from an order that they edited.
    """
    stored = read_entries(connection, table)
    digests = set(map(buyer_digest, buyers))
    doubtful = (bought - stored.keys()) | {
        item
        for item, entry in stored.items()
        if (item in bought and "listed" not in entry) or is_custom(item, _item(item, entry))
    }
    gone = doubtful - held_items(connection, doubtful)
    named = (item for item, entry in stored.items() if entry.get("named_by") in digests)
    wanted = {item: without_names_of(digests, stored[item]) for item in named} | dict.fromkeys(gone)
    if changes := changes_between(stored, wanted):
        lock_catalogue(connection)
        write_changes(connection, table, changes)
    connection.execute(delete(aliases).where(is_in(connection, aliases.c.item, gone)))
    connection.execute(delete(platform_products).where(is_in(connection, platform_products.c.sold_as, gone)))
    forget_items(connection, gone, digests)


def read_catalogue(database: Database, since_revision: int | None = None) -> dict[str, Item]:
    """All items, or those that were added or changed since."""
    wanted = true() if since_revision is None else table.c.revision > since_revision
    with database.read() as connection:
        entries = row_changes.select_entries(connection, table, wanted)
    return {item: _item(item, entry) for item, entry in sorted(entries.items())}


def read_catalogue_revision(database: Database) -> CatalogueRevision:
    """In this order, so that a deletion in between is never missed."""
    with database.read() as connection:
        revision = counters.current(connection, "catalogue")
        return CatalogueRevision(revision, counters.current(connection, "deleted_items"))


def _item(item: str, entry: Entry) -> Item:
    """An item that is no goods is not recommendable, unless the shop has said that it is."""
    name, listed, flag = entry.get("name"), "listed" in entry, entry.get("recommendable")
    return Item(
        name,
        entry.get("category"),
        entry.get("price"),
        available=entry.get("available", True),
        recommendable=not is_non_goods(item, name, listed) if flag is None else flag,
        listed=listed,
        in_stock=entry.get("available", False),
        name_is_private="named_by" in entry and name != item,
        group=entry.get("group"),
        tags=tuple(entry.get("tags", ())),
        cost=entry.get("cost"),
        url=entry.get("url"),
        image=entry.get("image"),
    )


def find_non_goods(database: Database, names: Mapping[str, str | None], listed: bool) -> list[dict[str, Any]]:
    """A file's items that are taken for no goods once it is stored. `listed` is for a product list."""
    suspects = {item: name for item, name in names.items() if is_non_goods(item, name, listed)}
    with database.read() as connection:
        stored = read_entries(connection, table, suspects)
    found = []
    for item, given in sorted(suspects.items()):
        entry = stored.get(item, {})
        name = (given or entry.get("name")) if listed else entry.get("name", given)
        if "recommendable" not in entry and is_non_goods(item, name, listed or "listed" in entry):
            found.append({"item": item, "name": name})
    return found


def read_names(database: Database, texts: Iterable[str]) -> dict[str, str | None]:
    """The names of the items that have one of these texts as their id or as their name."""
    texts = list(texts)
    with database.read() as connection:
        wanted = is_in(connection, table.c.item, texts) | is_in(connection, table.c.name, texts)
        rows = connection.execute(select(*table.c["item", "name"]).where(wanted))
        return {row.item: row.name for row in rows}


def read_field(
    database: Database, field: Literal["category", "group"], items: Iterable[str]
) -> dict[str, str]:
    with database.read() as connection:
        stored = read_entries(connection, table, items)
    return {item: entry[field] for item, entry in stored.items() if field in entry}


def read_aliases(database: Database, texts: Iterable[str]) -> dict[str, str]:
    with database.read() as connection:
        return {alias: entry["item"] for alias, entry in read_entries(connection, aliases, texts).items()}


def lock_catalogue(connection: Connection) -> None:
    """Changes to the catalogue take turns on its counter, which also tells replicas to read it again."""
    counters.advance(connection, "catalogue")


def _listed(connection: Connection, given: Mapping[str, Mapping[str, Any]]) -> Changes:
    stored = read_entries(connection, table, given)
    wanted = {}
    for item, row in given.items():
        confirmed = {"named_by": None} if "name" in row else {}
        untagged = {"tags": None} if row.get("tags") == [] else {}  # so that having none is no change
        wanted[item] = row_changes.without_nulls(
            {**stored.get(item, {}), **row, **confirmed, **untagged, "listed": True}
        )
    return changes_between(stored, wanted)
