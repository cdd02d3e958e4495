"""`pannier serve`."""

import ipaddress
import os
import socket
import sys
import tempfile
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from app.core.errors import BadInput
from pannier.commands.schedule_options import Every, Refresh, make_schedule
from pannier.terminal import open_shop

if TYPE_CHECKING:
    from app.serving.schedule import Schedule

Port = Annotated[int, typer.Option(min=1, max=65535)]
# -P keeps the working folder off the path, where the user's own app.py would hide ours.
_WORKER = [sys.executable, "-P", "-c", "from pannier.cli import main; main()", "worker", "--until-idle"]
_UNSCHEDULED = ["--no-refresh", "--every", "never"]  # the server queues what is due


def serve(
    host: Annotated[str, typer.Option(help="Anything but loopback needs a key.")] = "127.0.0.1",
    port: Port = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Processes; one per core is the most that helps.")] = 1,
    jobs: Annotated[
        bool | None,
        typer.Option(help="Run jobs too, and so keep the models current. On with SQLite, off with Postgres."),
    ] = None,
    refresh: Refresh = True,
    every: Every = None,
) -> None:
    """Answer requests with the active versions, and follow new ones."""
    from app.database.keys import read_keys

    schedule = make_schedule(refresh, every, {})
    with open_shop(create=True) as shop:
        if not (_is_loopback(host) or shop.settings.api_key or read_keys(shop.database)):
            raise BadInput(
                f"Listening on {host} with no key would open the database to the network. "
                "Run `pannier keys create`, or set PANNIER_API_KEY."
            )
        jobs = shop.database.file is not None if jobs is None else jobs
    if every and not jobs:
        raise BadInput("This server runs no jobs. Give --every to `pannier worker`, or add --jobs.")
    check_port(host, port)
    with ExitStack() as stack:
        if workers > 1:
            with suppress(OSError):  # on a full disk each worker reports only its own counts
                counts = stack.enter_context(tempfile.TemporaryDirectory(prefix="pannier-metrics-"))
                os.environ["PROMETHEUS_MULTIPROC_DIR"] = counts
        run_server(host, port, workers, schedule if jobs else None)


def check_port(host: str, port: int) -> None:
    """Refuse now what the server would find out only after loading its models."""
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as failure:
        cause = (failure.strerror or str(failure)).partition(" (while")[0]
        raise BadInput(f"Cannot listen on {host}:{port}: {cause}. Choose another --port or --host.") from None


def run_server(host: str, port: int, workers: int, schedule: "Schedule | None") -> None:
    """With no schedule it runs no jobs."""
    import uvicorn

    from app.serving.embedded_worker import embedded_worker
    from app.serving.logs import start_logging

    start_logging()
    with ExitStack() as stack:
        if schedule:
            shop = stack.enter_context(open_shop(create=True))
            stack.enter_context(embedded_worker(shop, schedule, [*_WORKER, *_UNSCHEDULED]))
        uvicorn.run(
            f"{__name__}:create_app",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            log_config=None,
            access_log=False,  # its lines hold paths, and so shopper ids
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=620,  # past a load balancer's idle time, or it sends into a closing connection
            timeout_graceful_shutdown=20,
            timeout_worker_healthcheck=60,
        )


def create_app() -> object:
    from app import main
    from training.kinds import KINDS

    return main.create_app(KINDS)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
