"""`pannier score`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from app.errors import BadInput
from pannier.commands.file_options import Decimal, Encoding, Separator, Sheet
from pannier.terminal import JsonFlag, note, open_shop, print_json, progress_bars, say


def score(
    out: Annotated[Path, typer.Argument(help="A .csv, .parquet or .jsonl file.")],
    model: Annotated[str, typer.Option(help="The propensity model.")] = "shoppers",
    recommend: Annotated[
        int | None,
        typer.Option(metavar="K", min=1, max=1000, help="Add each shopper's K likeliest next items."),
    ] = None,
    as_of: Annotated[str | None, typer.Option(metavar="TIME", help="Instead of the shop's clock.")] = None,
    given: Annotated[
        Path | None,
        typer.Option("--input", metavar="FILE", help="These shoppers, or the rows of this table."),
    ] = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    separator: Separator = None,
    decimal: Decimal = None,
    as_json: JsonFlag = False,
) -> None:
    """Write every shopper's propensity as a campaign list, or score the rows of a table."""
    import polars as pl

    from app.intake.options import FileOptions
    from app.intake.tables import read_shopper_ids, read_table
    from app.output import write_frames
    from app.serving.campaign import campaign_list, listed_shoppers, scored_table, with_next_items
    from app.serving.models import TableModel
    from app.serving.registry import Registry
    from app.times import parse_time

    options = FileOptions(encoding=encoding, sheet=sheet, separator=separator, decimal=decimal)
    with open_shop(create=False) as shop, progress_bars() as progress:
        database = shop.database
        as_of_us = parse_time(as_of, shop.settings.timezone) if as_of else None
        registry = Registry(shop.database, shop.artifacts)
        registry.refresh(model, *(["baskets"] if recommend else []))
        live = registry.live
        # A shop with too short a history for propensity can still have each shopper's next items.
        unscored = recommend and model == "shoppers" and model not in live.pointers
        scorer = None if unscored else live.propensity(model)

        def frames() -> Iterator[pl.DataFrame]:
            if isinstance(scorer, TableModel):
                if not given or recommend or as_of:
                    raise BadInput(
                        f"Model {model!r} scores a table. Give --input FILE, and no --recommend or --as-of."
                    )
                yield scored_table(scorer, read_table(given, options))
                return
            wanted = read_shopper_ids(given, options) if given else None
            shoppers, catch_alls = listed_shoppers(database, wanted)
            if catch_alls:
                note(
                    f"Left out {catch_alls:,} catch-all customers, who order more often than a person does. "
                    "To score one, list it in --input."
                )
            if unknown := len(set(wanted or ()).difference(shoppers)):
                note(f"Left out {unknown:,} of the given shoppers, who have no stored transaction.")
            if scorer:
                rows = campaign_list(scorer, database, shoppers, as_of_us, progress)
            else:
                note("There is no shoppers model, so the list has no propensity.")
                rows = pl.DataFrame({"shopper_id": shoppers})
            if recommend:
                yield from with_next_items(rows, live.baskets(), database, recommend, as_of_us, progress)
            else:
                yield rows

        count = write_frames(out, frames())
    if as_json:
        print_json(
            {"file": out, "rows": count, "models": {name: m.version for name, m in live.models.items()}}
        )
    else:
        say(f"Wrote {count:,} rows to {out}.")
