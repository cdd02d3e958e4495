"""`pannier worker`."""

import re
from typing import Annotated

import typer

from app.core.errors import BadInput
from pannier.commands.training_options import ConfigFile, Device, HorizonDays, Only, make_plan
from pannier.terminal import open_shop

_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}


def worker(
    every: Annotated[
        str | None,
        typer.Option(metavar="INTERVAL", help="Also queue a job this often, as in 30m, 24h or 7d."),
    ] = None,
    only: Only = None,
    horizon_days: HorizonDays = 30,
    device: Device = "auto",
    config: ConfigFile = None,
    keep: Annotated[
        int | None, typer.Option(min=1, help="After each job, prune to this many versions.")
    ] = None,
    lease: Annotated[
        float, typer.Option(min=1, help="Seconds of silence after which a job goes to another.")
    ] = 60,
    until_idle: Annotated[bool, typer.Option("--until-idle", help="Stop once no job is ready.")] = False,
) -> None:
    """Run queued training jobs. The training options apply to those that --every queues."""
    from app.serving.logs import start_logging
    from app.serving.plan import check_plan
    from training.worker import Schedule, Worker

    plan = make_plan(
        config, only=only, horizon_days=horizon_days, device=device, named_models=only != "baskets"
    )
    schedule = Schedule(plan, _seconds(every)) if every else None
    start_logging()
    with open_shop(create=True) as shop:
        check_plan(plan, shop.kinds, shop.settings.timezone)
        Worker(shop, lease, keep).run(schedule, until_idle)


def _seconds(interval: str) -> float:
    found = re.fullmatch(r"(\d{1,5}(?:\.\d+)?) ?([smhd])", interval.strip().lower())
    if not found or not float(found[1]):
        raise BadInput(f"--every {interval!r} is no interval. Write a number and s, m, h or d, as in 24h.")
    return float(found[1]) * _SECONDS[found[2]]
