"""Which item a row means, where some rows have an id and others only a product id or a name."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple
from zoneinfo import ZoneInfo

import polars as pl

from app.core import limits
from app.importer.fields import read_id
from app.importer.profiles import find
from app.importer.sheet import Roles, Sheet
from app.importer.vocabulary import ITEM_HEADERS, ORDER_HEADERS, bare_key

StoredNames = Mapping[str, str | None]
"""From stored items to their names."""


class ItemIds(NamedTuple):
    """What a file shows of its items' ids, to hold against the database."""

    by_name: list[str]
    """The items that have nothing but their name."""
    names: dict[str, str]
    product_ids: dict[str, str]
    """From each name or product id to the one item that it stands for. That may be the product id itself."""

    def texts(self) -> list[str]:
        return [*self.by_name, *self.names, *self.product_ids]


class Reconciled(NamedTuple):
    in_file: dict[str, str]
    """The ids that the file's items take from the database."""
    in_database: dict[str, str]
    """The ids that stored items take from the file."""
    aliases: dict[str, str]
    """What to remember for later files."""


def read_item_ids(sheet: Sheet, roles: Roles) -> None:
    """Put `item` and `product_id`, each null where the row has none."""
    utc = ZoneInfo("UTC")
    sheet.put("item", read_id(sheet, roles, "item", utc))
    # A bad product id matters only on a row that needs it.
    faults = sheet.rows["fault"]
    sheet.put("product_id", read_id(sheet, roles, "product_id", utc))
    if "product_id" in roles:
        product = pl.col("product_id")
        item = pl.col("item")
        sound = pl.col("fault").eq_missing(faults)
        # Where two systems both count from 1, one item's product id may be another's own id.
        taken = product.is_in(item.drop_nulls().unique().implode())
        sheet.rows = sheet.rows.with_columns(
            product_id=pl.when(sound & ~taken & (product != "0")).then(product),  # 0 is a deleted product's
            fault=pl.when(item.is_null()).then("fault").otherwise(faults),
        )


def name_as_id(name: pl.Expr) -> pl.Expr:
    return name.cat.slice(0, limits.ID_LENGTH).cast(pl.Categorical)


def has_only_names(sheet: Sheet, roles: Roles) -> bool:
    """Whether the column that serves as the id is, by its header, one of names."""
    if "item" not in roles or "name" in roles or "item" in sheet.options.columns:
        return False
    header = sheet.headers[roles["item"][0]]
    usual = header != "item" and bare_key(header) in (*ORDER_HEADERS["name"], *ITEM_HEADERS["name"])
    return usual or bool(find([header], *sheet.profile.columns.get("name", ())))


def resolve_items(sheet: Sheet, roles: Roles) -> ItemIds:
    """Leave each row's item in `item`. One with no id takes that of a row with its product id or name."""
    read_item_ids(sheet, roles)
    by_name = sheet.rows["item"].drop_nulls().unique().to_list() if has_only_names(sheet, roles) else []
    product_ids, own_ids = _fill_by(sheet, roles, "product_id")
    names, own_names = _fill_by(sheet, roles, "name")
    sheet.rows = sheet.rows.drop("product_id")
    return ItemIds(by_name + own_names, names, product_ids | {own: own for own in own_ids})


def _fill_by(sheet: Sheet, roles: Roles, role: str) -> tuple[dict[str, str], list[str]]:
    """Returns this role's values that stand for one item each, and those that now are items themselves."""
    if role not in roles:
        return {}, []
    variants = map(str, find(sheet.headers, *sheet.profile.variant))
    kinds = sheet.rows.lazy().select(role, "item", *variants).unique().collect(engine="streaming")
    kinds = kinds.drop_nulls(role).with_columns(alias=name_as_id(pl.col(role)))
    item = pl.col("item")
    alone = (pl.col(name).drop_nulls().n_unique().over(role) <= 1 for name in kinds.columns[1:-1])
    pairs = kinds.filter(item.is_not_null(), *alone, ~pl.col("alias").is_in(item.drop_nulls().implode()))
    pairs = pairs.select(role, "alias", "item").unique(role)
    own = kinds.filter(item.is_null()).select(role, "alias").unique(role)
    if not own.is_empty():
        found = own.join(pairs.drop("alias"), role, "left").select(role, known=pl.coalesce(item, "alias"))
        known = sheet.rows.select(role).join(found, role, "left", maintain_order="left")["known"]
        lacking = (sheet.rows["item"].is_null() & known.is_not_null()).sum()
        sheet.put("item", sheet.rows["item"].fill_null(known))
        label = "the item's name" if role == "name" else repr(sheet.headers[roles[role][0]])
        sheet.notes.append(f"Rows with no item id go by {label}: {lacking:,}.")
    return dict(pairs.select("alias", "item").rows()), own.join(pairs, role, "anti")["alias"].to_list()


def named_items(names: Iterable[str], stored: StoredNames) -> dict[str, str]:
    """For each name that is no stored id itself, the one stored item that has it."""
    bearers = Counter(stored.values())
    only = {name: item for item, name in stored.items() if bearers[name] == 1}
    return {name: only[name] for name in names if name not in stored and name in only}


def reconcile(
    item_ids: ItemIds, names: StoredNames, stored: StoredNames, aliases: Mapping[str, str]
) -> Reconciled:
    """`names` are the file's. `aliases` were remembered from earlier files."""
    product_ids = item_ids.product_ids
    lacking = [*item_ids.by_name, *(own for own, item in product_ids.items() if own == item)]
    in_file = named_items(item_ids.by_name, stored)
    in_file |= {own: aliases[own] for own in lacking if aliases.get(own, own) != own}

    def is_same(alias: str, item: str) -> bool:
        """A stored id that equals a product id may be another item's own."""
        return (
            alias in item_ids.names or aliases.get(alias) == alias or stored[alias] == names.get(item, alias)
        )

    in_database = {
        alias: in_file.get(item, item)
        for alias, item in (product_ids | item_ids.names).items()
        if alias != item and alias in stored and aliases.get(alias, alias) == alias and is_same(alias, item)
    }
    remembered = {alias: item for alias, item in product_ids.items() if alias not in in_file}
    return Reconciled(in_file, in_database, remembered | in_database)
