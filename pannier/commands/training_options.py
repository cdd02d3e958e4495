"""The options that the training commands share, and the plan they make."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from app.errors import BadInput, describe_faults

if TYPE_CHECKING:
    from app.plan import Plan

Only = Annotated[Literal["baskets", "shoppers"] | None, typer.Option(help="Train just this model.")]
HorizonDays = Annotated[
    int, typer.Option(help="Propensity is the chance of a purchase within this many days.")
]
Recipe = Annotated[
    Literal["default", "paper"], typer.Option(help="`paper` follows the two source papers as written.")
]
Device = Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="`auto` takes a GPU when there is one.")]
Seed = Annotated[int, typer.Option(help="Fixes the result on one machine.")]
ConfigFile = Annotated[
    Path | None,
    typer.Option(
        "--config", metavar="FILE.toml", help="Settings of the trainers.", exists=True, dir_okay=False
    ),
]
Activate = Annotated[bool, typer.Option(help="Make the new version the one that is served.")]


def make_plan(config_file: Path | None, **options: Any) -> "Plan":
    from pydantic import ValidationError

    from app.plan import Plan

    try:
        return Plan(
            config=tomllib.loads(config_file.read_text("utf-8-sig")) if config_file else {}, **options
        )
    except ValidationError as invalid:
        raise BadInput(f"An option is wrong. {describe_faults(invalid.errors())}") from None
    except ValueError as unreadable:
        raise BadInput(f"{config_file} is not TOML: {unreadable}. Correct the file.") from None
