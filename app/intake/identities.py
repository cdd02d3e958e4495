"""Which item a row means, where some rows have an id and others only a product id or a name."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple
from zoneinfo import ZoneInfo

import polars as pl

from app import limits
from app.intake.fields import read_id
from app.intake.profiles import find
from app.intake.roles import Roles
from app.intake.sheet import Sheet
from app.intake.vocabulary import ITEM_HEADERS, ORDER_HEADERS, bare_key

StoredNames = Mapping[str, str | None]
"""From stored items to their names."""


class Identities(NamedTuple):
    """What a file shows of its items' ids, to hold against the store."""

    by_name: list[str]
    """The items that have nothing but their name."""
    aliases: dict[str, str]
    """From a name or product id to the one item that it stands for."""

    def texts(self) -> list[str]:
        return [*self.by_name, *self.aliases]


def read_item_ids(sheet: Sheet, roles: Roles) -> None:
    """Put `item` and `product_id`, each null where the row has none. `name` must be there already."""
    utc = ZoneInfo("UTC")
    sheet.put("item", read_id(sheet, roles, "item", utc))
    # A bad product id matters only on a row that needs it.
    faults = sheet.rows["fault"]
    sheet.put("product_id", read_id(sheet, roles, "product_id", utc))
    if "product_id" in roles:
        product, item, sound = pl.col("product_id"), pl.col("item"), pl.col("fault").eq_missing(faults)
        # Where two systems both count from 1, one item's product id may be another's own id.
        taken = product.is_in(item.drop_nulls().unique().implode())
        sheet.rows = sheet.rows.with_columns(
            product_id=pl.when(sound & ~taken).then(product),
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


def settle_items(sheet: Sheet, roles: Roles) -> Identities:
    """Leave each row's item in `item`. One with no id takes that of a row with its product id or name."""
    read_item_ids(sheet, roles)
    aliases: dict[str, str] = {}
    by_name = sheet.rows["item"].drop_nulls().unique().to_list() if has_only_names(sheet, roles) else []
    for role in (role for role in ("product_id", "name") if role in roles):
        pairs = sheet.rows.lazy().select(role, "item").drop_nulls().unique().collect(engine="streaming")
        pairs = pairs.with_columns(alias=name_as_id(pl.col(role))).filter(pl.col(role).is_unique())
        pairs = pairs.filter(~pl.col("alias").is_in(sheet.rows["item"].drop_nulls().unique().implode()))
        aliases |= dict(pairs.select("alias", "item").rows())
        lacking = sheet.rows["item"].is_null() & sheet.rows[role].is_not_null()
        if not lacking.any():
            continue
        own = sheet.rows.select(role).filter(lacking).unique().with_columns(alias=name_as_id(pl.col(role)))
        found = own.join(pairs.select(role, "item"), role, "left")
        if role == "name":
            by_name += found.filter(pl.col("item").is_null())["alias"].to_list()
        found = found.select(role, known=pl.coalesce("item", "alias"))
        known = sheet.rows.select(role).join(found, role, "left", maintain_order="left")["known"]
        sheet.put("item", sheet.rows["item"].fill_null(known))
        label = "the item's name" if role == "name" else repr(sheet.headers[roles[role][0]])
        sheet.notes.append(f"Rows with no item id go by {label}: {lacking.sum():,}.")
    sheet.rows = sheet.rows.drop("product_id")
    return Identities(by_name, aliases)


def named_items(names: Iterable[str], stored: StoredNames) -> dict[str, str]:
    """For each name that is no stored id itself, the one stored item that has it."""
    bearers = Counter(stored.values())
    only = {name: item for item, name in stored.items() if bearers[name] == 1}
    return {name: only[name] for name in names if name not in stored and name in only}


def renamed_items(identities: Identities, names: StoredNames, stored: StoredNames) -> dict[str, str]:
    """The stored items that went by a name or product id and now have an id. `names` are the file's."""
    return {
        alias: item
        for alias, item in identities.aliases.items()
        if alias in stored
        and (alias == names.get(item) or stored[alias] in (alias, names.get(item) or alias))
    }
