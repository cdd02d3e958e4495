"""A product list's variants and the row of their parent: one group, and what they take from that row."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial

import polars as pl

from app.importer.item_details import derive, derived_roles, read_references
from app.importer.profiles import find
from app.importer.sheet import Roles, Sheet
from app.importer.values.cells import by_value
from app.importer.vocabulary import PARENT

FindGroups = Callable[[Iterable[str]], Mapping[str, str]]
"""Gives the groups of the stored items with these ids."""

_INHERITED = ("category", "tags", "cost", "url", "image")
_ITEM, _PARENT, _GROUP, _HEAD = map(pl.col, ("item", "parent", "group", "head"))


def link_variants(sheet: Sheet, roles: Roles, find_groups: FindGroups) -> None:
    """The rows have `item` and `product_id`. `head` is the position of the row that a `parent` names."""
    profile, told = sheet.profile, sheet.options.columns
    of_platform = _platform_parents(sheet)
    if profile.parent and of_platform is None and "tags" in roles:
        # Any row may be a variant, whose empty cell stands for its parent's tags.
        sheet.put("tags", sheet.rows["tags"].replace("", None))
    parents = _group_parents(sheet, roles) if of_platform is None else of_platform
    if parents is None:
        return
    second_id = sheet.rows["product_id"]
    if of_platform is not None:
        second_id = derive(sheet, profile.derived.get("group", ()))
    rows = sheet.rows.with_columns(parent=parents, second_id=second_id, head=pl.int_range(pl.len()))
    rows = rows.drop("head").join(_heads(rows), "parent", "left", maintain_order="left")
    if of_platform is None or "group" not in told:
        rows = _with_groups(rows, find_groups if profile.parent else lambda _: {})
    for field in (field for field in _INHERITED if field in roles):
        own = pl.col(field)
        # On a platform a variant has no page and no tags of its own, so without its parent nothing is known.
        if of_platform is not None and field in ("url", "tags") and field not in told:
            value = pl.when(_PARENT.is_null()).then(own).otherwise(own.gather(_HEAD))
        else:
            value = pl.coalesce(own.replace("", None) if field == "tags" else own, own.gather(_HEAD), own)
        rows = rows.with_columns(value.alias(field))
    sheet.rows = rows.drop("parent", "second_id", "head")


def parent_columns(sheet: Sheet) -> list[int]:
    """Those by which a platform's export ties variants to their parent."""
    profile = sheet.profile
    return find(
        sheet.headers, *filter(None, [profile.parent, profile.children and profile.children["header"]])
    )


def _platform_parents(sheet: Sheet) -> pl.Series | None:
    if not (indices := parent_columns(sheet)):
        return None
    cells = sheet.rows.select(cell=pl.col(str(indices[0])).cast(pl.String))
    if not (children := sheet.profile.children):
        return by_value(cells, partial(read_references, sheet))["value"].cast(pl.String)
    items = sheet.rows["item"].cast(pl.String)
    listing = cells.with_columns(items).drop_nulls().iter_rows()
    parents = {
        child.strip(): item for cell, item in listing for child in re.findall(children["pattern"], cell)
    }
    return pl.Series([parents.get(item) for item in items], dtype=pl.String)


def _group_parents(sheet: Sheet, roles: Roles) -> pl.Series | None:
    """In any other list a group may be a row's id. Where both are mere numbers, the header must say so."""
    if "group" not in roles or "group" in derived_roles(sheet):
        return None
    says_parent = bool(re.search(PARENT, sheet.describe(roles)["group"], re.I))
    names_a_row = _GROUP.ne_missing(_ITEM.cast(pl.String)) & (_GROUP.str.contains(r"\D") | says_parent)
    return sheet.rows.select(pl.when(names_a_row).then(_GROUP)).to_series()


def _heads(rows: pl.DataFrame) -> pl.DataFrame:
    """The position of each row that may be a parent, under each of its ids."""
    heads = rows.filter(_PARENT.is_null())
    ids = (heads.select("head", parent=pl.col(name).cast(pl.String)) for name in ("item", "second_id"))
    return pl.concat(ids).drop_nulls().unique("parent", keep="first")


def _with_groups(rows: pl.DataFrame, find_groups: FindGroups) -> pl.DataFrame:
    """A parent with no group of its own gives its id, or the group that is stored for it."""
    if "group" not in rows:
        rows = rows.with_columns(group=pl.lit(None, pl.String))
    stored = find_groups(rows["parent"].drop_nulls().unique())
    rows = rows.with_columns(named=_PARENT.replace(dict(stored)))
    named = dict(rows.select("head", "named").drop_nulls().iter_rows())
    as_parent = pl.Series([named.get(position) for position in range(len(rows))], dtype=pl.String)
    rows = rows.with_columns(group=pl.coalesce(_GROUP, as_parent))
    of_variant = pl.coalesce(_GROUP.gather(_HEAD), "named")
    return rows.with_columns(group=pl.when(_PARENT.is_null()).then(_GROUP).otherwise(of_variant)).drop(
        "named"
    )
