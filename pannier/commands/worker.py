"""`pannier worker`."""

from typing import Annotated

import typer

from pannier.commands.schedule_options import Every, Refresh, make_schedule
from pannier.commands.training_options import ConfigFile, Device, Only, make_plan
from pannier.terminal import open_shop


def worker(
    every: Every = None,
    refresh: Refresh = True,
    only: Only = None,
    horizon_days: Annotated[
        int | None, typer.Option(help="For the shoppers model, in place of its active version's.")
    ] = None,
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
    """Run queued jobs, and keep the models current. The training options apply to its own trainings."""
    from app.serving.logs import start_logging
    from app.serving.plan import check_plan
    from training.worker import Worker

    horizon = {} if horizon_days is None else {"horizon_days": horizon_days}
    plan = make_plan(config, only=only, device=device, named_models=only != "baskets", **horizon)
    schedule = make_schedule(refresh, every, plan.model_dump(exclude_unset=True))
    start_logging()
    with open_shop(create=True) as shop:
        check_plan(plan, shop.kinds, shop.settings.timezone)
        Worker(shop, lease, keep).run(schedule, until_idle)
