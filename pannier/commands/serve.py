"""`pannier serve`."""

import ipaddress
import socket
from typing import Annotated

import typer

from app.errors import BadInput
from pannier.terminal import open_store

Port = Annotated[int, typer.Option(min=1, max=65535)]


def serve(
    host: Annotated[str, typer.Option(help="Anything but loopback needs a key.")] = "127.0.0.1",
    port: Port = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Processes; one per core is the most that helps.")] = 1,
) -> None:
    """Answer requests with the active versions, and follow new ones."""
    from app.settings import load_settings

    settings = load_settings()
    if not settings.api_key and not _is_loopback(host):
        raise BadInput(f"Listening on {host} would open the store to the network. Set PANNIER_API_KEY first.")
    check_port(host, port)
    with open_store(settings, create=True):
        run_server(host, port, workers)


def check_port(host: str, port: int) -> None:
    """Refuse now what the server would find out only after loading its models."""
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as failure:
        cause = (failure.strerror or str(failure)).partition(" (while")[0]
        raise BadInput(f"Cannot listen on {host}:{port}: {cause}. Choose another --port or --host.") from None


def run_server(host: str, port: int, workers: int) -> None:
    import uvicorn
    from uvicorn.config import LOGGING_CONFIG

    loggers = LOGGING_CONFIG["loggers"] | {"pannier": {"handlers": ["default"], "level": "INFO"}}
    uvicorn.run(
        "app.main:create_app",
        factory=True,
        host=host,
        port=port,
        workers=workers,
        log_config=LOGGING_CONFIG | {"loggers": loggers},
        access_log=False,  # paths hold shopper and transaction ids
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=20,
        timeout_worker_healthcheck=60,
    )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
