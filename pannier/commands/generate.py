"""`pannier generate`."""

from pathlib import Path
from typing import Annotated

import typer

from pannier.commands.training_options import Device
from pannier.terminal import JsonFlag, echo_stderr, open_shop, print_result, progress_bars


def generate(
    out: Annotated[Path, typer.Argument(help="A .csv, .parquet or .jsonl file.")],
    count: Annotated[int, typer.Option(min=1, help="How many baskets.")],
    seed: Annotated[int | None, typer.Option(help="Drawn afresh and printed unless given.")] = None,
    containing: Annotated[
        list[str] | None, typer.Option(metavar="ITEM", help="Every basket holds this item; repeatable.")
    ] = None,
    store: Annotated[str | None, typer.Option(help="Baskets like this store's.")] = None,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="Baskets like those from this day on.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="Baskets like those up to this day.")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(help="Of the chain, for a version of the paper recipe.")
    ] = None,
    with_quantities: Annotated[
        bool, typer.Option("--with-quantities", help="Add quantities and prices.")
    ] = False,
    device: Device = "auto",
    as_json: JsonFlag = False,
) -> None:
    """Write synthetic baskets, a row per basket and item, in constant memory."""
    from app.core.devices import choose_device
    from app.importer.output import write_frames
    from app.serving.fields import validated
    from app.serving.registry import Registry
    from app.serving.synthetic import Generation, GenerationRequest

    given = {"seed": seed, "containing": containing or [], "store": store, "since": since, "until": until}
    options = validated(GenerationRequest, steps=steps, **given)
    with open_shop(create=False) as shop:
        model = Registry(shop).refresh("baskets").baskets()
    chosen, explanation = choose_device(device)
    echo_stderr(explanation)
    generation = Generation(model, options, shop.settings.timezone, chosen)
    with progress_bars() as progress:
        lines = write_frames(out, generation.lines(count, with_quantities, progress))
    made = {"baskets": count, "lines": lines, "seed": generation.seed, "method": generation.method}
    print_result(
        as_json,
        {"file": out, **made, "model_version": model.version},
        f"Wrote {count:,} synthetic baskets to {out} (version {model.version}, seed {generation.seed}).",
    )
