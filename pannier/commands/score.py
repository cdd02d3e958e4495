"""`pannier score`."""

from pathlib import Path
from typing import Annotated

import typer

from app.core.errors import BadInput
from pannier.commands.file_options import Decimal, Encoding, Separator, Sheet
from pannier.terminal import JsonFlag, echo_stderr, open_shop, print_result, progress_bars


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
    from app.importer.options import FileOptions
    from app.importer.output import write_frames
    from app.importer.tables import read_shopper_ids, read_table
    from app.serving.campaign import CampaignRequest, campaign_list, scored_table
    from app.serving.propensity_models import TableModel
    from app.serving.registry import Registry

    options = FileOptions(encoding=encoding, sheet=sheet, separator=separator, decimal=decimal)
    with open_shop(create=False) as shop, progress_bars() as progress:
        snapshot = Registry(shop).refresh(model, *(["baskets"] if recommend else []))
        if isinstance(scorer := snapshot.models.get(model), TableModel):
            if not given or recommend or as_of:
                raise BadInput(
                    f"Model {model!r} scores a table. Give --input FILE, and no --recommend or --as-of."
                )
            count = write_frames(out, [scored_table(scorer, read_table(given, options))])
        else:
            request = CampaignRequest.model_construct(model=model, recommend=recommend or 0, as_of=as_of)
            wanted = read_shopper_ids(given, options) if given else None
            count = write_frames(out, campaign_list(shop, snapshot, request, wanted, progress, echo_stderr))
    versions = {name: loaded.version for name, loaded in snapshot.models.items()}
    print_result(as_json, {"file": out, "rows": count, "models": versions}, f"Wrote {count:,} rows to {out}.")
