"""`pannier train` and `pannier train-table`."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.core.errors import NotEnoughData, for_command_line
from pannier.commands import training_options as shared
from pannier.commands.file_options import Decimal, Encoding, Separator, Sheet
from pannier.commands.training_options import make_plan
from pannier.terminal import JsonFlag, echo, echo_stderr, open_shop, print_json, progress_bars

if TYPE_CHECKING:
    from training.publishing import Outcome

REJECTED = 3
"""The exit code when a version was trained and was not fit to go live."""


def train(
    only: shared.Only = None,
    horizon_days: shared.HorizonDays = 30,
    name: Annotated[str | None, typer.Option(help="Train a further shoppers model under this name.")] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Use transactions from then on.")] = None,
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="Use transactions up to and including then.")
    ] = None,
    recipe: shared.Recipe = "default",
    device: shared.Device = "auto",
    seed: shared.Seed = 0,
    config: shared.ConfigFile = None,
    activate: shared.Activate = True,
    as_json: JsonFlag = False,
) -> None:
    """Fit, evaluate and publish every model that the stored orders allow."""

    span = {"since": since, "until": until, "horizon_days": horizon_days}
    plan = make_plan(
        config, only=only, name=name, recipe=recipe, device=device, seed=seed, activate=activate, **span
    )
    from app.core.devices import choose_device
    from training.baskets.model import join_training
    from training.distributed import init_distributed
    from training.job import Job
    from training.run import Run

    chosen = choose_device(device).device
    with init_distributed(chosen) as distributed:
        if not distributed.is_main:
            for task in distributed.tasks():
                join_training(task, Run(seed, chosen, distributed=distributed))
            return
        with open_shop(create=False) as shop, progress_bars() as progress:
            job = Job(shop, plan, progress, distributed=distributed)
            echo_stderr(job.device.explanation)
            report(job.from_orders(), as_json)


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
    recipe: shared.Recipe = "default",
    device: shared.Device = "auto",
    seed: shared.Seed = 0,
    config: shared.ConfigFile = None,
    activate: shared.Activate = True,
    as_json: JsonFlag = False,
) -> None:
    """Fit a propensity model on a labelled table."""
    from app.importer.options import FileOptions
    from app.importer.tables import read_table

    plan = make_plan(config, name=name, recipe=recipe, device=device, seed=seed, activate=activate)
    columns = read_table(file, FileOptions(encoding, sheet, separator, decimal))
    with open_shop(create=True) as shop, progress_bars() as progress:
        progress("Starting", 0, 0)
        from training.data import LabelledTable
        from training.job import Job

        table = LabelledTable(columns, label, positive, ignore or [], keep or [])
        job = Job(shop, plan, progress)
        echo_stderr(job.device.explanation)
        report([job.from_table(table)], as_json)


def report(outcomes: Iterable["Outcome"], as_json: bool, *, kept: bool = True) -> None:
    """Tell each outcome as it comes, and for versions that are `kept`, how to get their reports."""
    seen = []
    for outcome in outcomes:
        outcome = replace(outcome, reason=outcome.reason and for_command_line(outcome.reason))
        seen.append(outcome)
        if as_json:
            continue
        echo(outcome.headline)
        for sentence in outcome.summary:
            echo(f"  {sentence}")
        if kept and outcome.version:
            echo(f"  For its charts: pannier models report {outcome.model} {outcome.version}")
    if as_json:
        print_json({"models": [asdict(outcome) for outcome in seen]})
    if any(outcome.state == "rejected" for outcome in seen):
        raise typer.Exit(REJECTED)
    if all(outcome.state == "skipped" for outcome in seen):
        raise NotEnoughData("No model was trained.")
