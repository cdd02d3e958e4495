"""`pannier train` and `pannier train-table`."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.errors import NotEnoughData
from pannier.commands.file_options import Decimal, Encoding, Separator, Sheet
from pannier.commands.training_options import (
    Activate,
    ConfigFile,
    Device,
    HorizonDays,
    Only,
    Recipe,
    Seed,
    make_plan,
)
from pannier.terminal import JsonFlag, open_shop, print_json, progress_bars, say

if TYPE_CHECKING:
    from training.publishing import Outcome

REJECTED = 3
"""The exit code when a version was trained and was not fit to go live."""


def train(
    only: Only = None,
    horizon_days: HorizonDays = 30,
    name: Annotated[str | None, typer.Option(help="Train a further shoppers model under this name.")] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Use transactions from then on.")] = None,
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="Use transactions up to and including then.")
    ] = None,
    recipe: Recipe = "default",
    device: Device = "auto",
    seed: Seed = 0,
    config: ConfigFile = None,
    activate: Activate = True,
    as_json: JsonFlag = False,
) -> None:
    """Fit, evaluate and publish every model that the stored orders allow."""

    span = {"since": since, "until": until, "horizon_days": horizon_days}
    plan = make_plan(
        config, only=only, name=name, recipe=recipe, device=device, seed=seed, activate=activate, **span
    )
    from app.devices import choose_device
    from training.job import Job
    from training.run import Run
    from training.team import assemble

    chosen = choose_device(device)
    with assemble(chosen) as team:
        if not team.leads:
            for task in team.tasks():
                task(Run(seed, chosen, team=team))
            return
        with open_shop(create=False) as shop, progress_bars() as progress:
            job = Job(shop.database, shop.artifacts, plan, progress, team=team)
            report(job.from_store(shop.settings.timezone), as_json)


def train_table(
    file: Annotated[Path, typer.Argument(help="A table with one row per case.", allow_dash=True)],
    label: Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")],
    name: Annotated[str, typer.Option(help="The model's name in requests.")],
    positive: Annotated[
        str | None,
        typer.Option(metavar="VALUE", help="The label's value to predict, unless it is true, yes or 1."),
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Leave a column out; repeatable.")
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Use a column that seems to give the label away."),
    ] = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    separator: Separator = None,
    decimal: Decimal = None,
    recipe: Recipe = "default",
    device: Device = "auto",
    seed: Seed = 0,
    config: ConfigFile = None,
    activate: Activate = True,
    as_json: JsonFlag = False,
) -> None:
    """Fit a propensity model on a labelled table."""
    from app.intake.options import FileOptions
    from app.intake.tables import read_table

    plan = make_plan(config, name=name, recipe=recipe, device=device, seed=seed, activate=activate)
    columns = read_table(
        file, FileOptions(encoding=encoding, sheet=sheet, separator=separator, decimal=decimal)
    )
    with open_shop(create=True) as shop, progress_bars() as progress:
        progress("Starting", 0, 0)
        from training.job import Job

        job = Job(shop.database, shop.artifacts, plan, progress)
        report([job.from_table(name, columns, label, positive, ignore or [], keep or [])], as_json)


def report(outcomes: Iterable["Outcome"], as_json: bool, *, kept: bool = True) -> None:
    """Tell each outcome as it comes, and for versions that are `kept`, how to get their reports."""
    told = []
    for outcome in outcomes:
        told.append(outcome)
        if as_json:
            continue
        say(outcome.headline)
        for sentence in outcome.summary:
            say(f"  {sentence}")
        if kept and outcome.version:
            say(f"  For its charts: pannier models report {outcome.model} {outcome.version}")
    if as_json:
        print_json({"models": [asdict(outcome) for outcome in told]})
    if any(outcome.state == "rejected" for outcome in told):
        raise typer.Exit(REJECTED)
    if all(outcome.state == "skipped" for outcome in told):
        raise NotEnoughData("No model was trained.")
