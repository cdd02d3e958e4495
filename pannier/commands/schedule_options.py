"""The options by which a worker or a server keeps the models current."""

import re
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.core.errors import BadInput

if TYPE_CHECKING:
    from app.serving.schedule import Schedule

_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}

Refresh = Annotated[bool, typer.Option(help="Refresh the baskets model as orders come and go.")]
Every = Annotated[
    str | None,
    typer.Option(
        metavar="INTERVAL",
        help="Train this often, as in 30m, 24h, 7d or never. Unless given, daily if there are new orders.",
    ),
]


def make_schedule(refresh: bool, every: str | None, options: dict[str, Any]) -> "Schedule":
    from app.serving.schedule import Schedule

    if every is None or every.strip().lower() == "never":
        return Schedule(refresh, retrain=every is None, options=options)
    found = re.fullmatch(r"(\d{1,5}(?:\.\d+)?) ?([smhd])", every.strip().lower())
    if not found or not float(found[1]):
        raise BadInput(
            f"--every {every!r} is no interval. Write never, or a number and s, m, h or d, as in 24h."
        )
    return Schedule(refresh, every=float(found[1]) * _SECONDS[found[2]], options=options)
