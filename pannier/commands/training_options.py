"""The options that the training commands share, and the plan they make."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from app.core.errors import BadInput

if TYPE_CHECKING:
    from app.serving.plan import TrainingPlan


def _known_kind(kind: str | None) -> str | None:
    from training.kinds import KINDS

    if kind and not (kind in KINDS and KINDS[kind].from_orders):
        raise typer.BadParameter(f"{kind!r} is no model that is trained on orders.")
    return kind


Only = Annotated[str | None, typer.Option(help="Train just baskets or shoppers.", callback=_known_kind)]
HorizonDays = Annotated[
    int, typer.Option(help="Propensity is the chance of a purchase within this many days.")
]
Recipe = Annotated[
    Literal["default", "paper"], typer.Option(help="`paper` follows the two source papers as written.")
]
Device = Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="`auto` takes a GPU if one works.")]
Seed = Annotated[int, typer.Option(help="Fixes the result on one machine.")]
ConfigFile = Annotated[
    Path | None,
    typer.Option(
        "--config", metavar="FILE.toml", help="Settings of the trainers.", exists=True, dir_okay=False
    ),
]
Activate = Annotated[bool, typer.Option(help="Make the new version the one that is served.")]


def make_plan(config_file: Path | None, **options: Any) -> "TrainingPlan":
    from app.serving.fields import validated
    from app.serving.plan import TrainingPlan

    try:
        config = tomllib.loads(config_file.read_text("utf-8-sig")) if config_file else {}
    except ValueError as unreadable:
        raise BadInput(f"{config_file} is not TOML: {unreadable}. Correct the file.") from None
    return validated(TrainingPlan, config=config, **options)
