"""The demo's pack sizes, costs and tags, laid over a simulated grocer from merchandise.toml."""

import tomllib
from collections.abc import Mapping
from dataclasses import replace
from importlib.resources import files

import numpy as np
import polars as pl

from pannier.demo.grocer import Grocer

_MARGIN_SPREAD = 0.08


def merchandise(grocer: Grocer, seed: int = 0) -> Grocer:
    """The same orders, with some lines moved to another pack of their product. Every item keeps its id."""
    plan = tomllib.loads(files(__package__).joinpath("merchandise.toml").read_text("utf-8"))
    rng = np.random.default_rng(seed)
    rows = [(product, *pack) for product, packs in plan["packs"].items() for pack in packs]
    group, pack = pl.col("group"), pl.col("pack")
    packs = pl.DataFrame(rows, ["group", "pack", "price", "share"], orient="row").with_columns(
        item=group + "-" + pack.str.replace_all(" ", ""),
        name=group.str.head(1).str.to_uppercase() + group.str.slice(1).str.replace_all("-", " ") + " " + pack,
    )
    shelved = grocer.catalogue.with_columns(group="item")
    added = packs.join(shelved.select("group", "category"), "group", maintain_order="left")
    catalogue = pl.concat([shelved, added.select(shelved.columns)])
    margins = pl.col("category").replace_strict(plan["margins"]) + pl.Series(
        rng.uniform(-_MARGIN_SPREAD, _MARGIN_SPREAD, len(catalogue))
    )
    catalogue = catalogue.with_columns(
        group=pl.when(group.is_in(list(plan["packs"]))).then(group),
        tags=_tags(plan["tags"]),
        cost=(pl.col("price") * (1 - margins)).round(2),
    )
    return replace(grocer, lines=_split_sales(grocer.lines, packs, rng), catalogue=catalogue)


def _tags(tags: Mapping[str, Mapping[str, list[str]]]) -> pl.Expr:
    found = pl.concat_list(
        pl.when(
            pl.col("category").is_in(on.get("categories", [])) | pl.col("group").is_in(on.get("products", []))
        ).then(pl.lit(tag))
        for tag, on in tags.items()
    ).list.drop_nulls()
    return pl.when(found.list.len() > 0).then(found)


def _split_sales(lines: pl.DataFrame, packs: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """A shopper keeps to one pack of a product, so a return is of the pack that they bought."""
    sold = lines.with_columns(buyer=pl.coalesce("shopper_id", "transaction_id"), group="item")
    choices = sold.select("buyer", "group").unique(maintain_order=True)
    chosen = (
        choices.with_columns(draw=rng.random(len(choices)))
        .join(packs.with_columns(below=pl.col("share").cum_sum().over("group")), "group")
        .filter(pl.col("draw").is_between(pl.col("below") - pl.col("share"), "below", closed="left"))
    )
    moved = sold.update(
        chosen.select("buyer", "group", "item", "price"), ["buyer", "group"], maintain_order="left"
    )
    return moved.select(lines.columns)
