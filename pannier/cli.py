"""The `pannier` command."""

import os
import sys
from typing import Annotated

import typer

from app.errors import PannierError
from pannier.commands import (
    demo,
    export,
    generate,
    import_items,
    import_orders,
    migrate,
    score,
    serve,
    status,
    train,
)
from pannier.terminal import note, say

cli = typer.Typer(
    help="Basket recommendations, purchase propensity and synthetic baskets from a shop's orders.",
    epilog="Try `pannier demo`. With your own orders, run `import FILE`, `train`, then `serve`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    rich_markup_mode=None,
)
for _name, _command in {
    "demo": demo.demo,
    "import": import_orders.import_orders,
    "import-items": import_items.import_items,
    "export": export.export,
    "status": status.status,
    "train": train.train,
    "train-table": train.train_table,
    "serve": serve.serve,
    "score": score.score,
    "generate": generate.generate,
    "migrate": migrate.migrate,
}.items():
    cli.command(_name)(_command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"pannier {version('pannier')}")
        raise typer.Exit


@cli.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", help="Print the release.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Options of `pannier` itself."""


def main(words: list[str] | None = None) -> None:
    try:
        cli(words, prog_name="pannier")
    except PannierError as refusal:
        note(f"Error: {refusal}")
        sys.exit(1)
    except OSError as failure:
        where = f" ({os.fsdecode(failure.filename)})" if failure.filename else ""
        note(f"Error: {failure.strerror or failure}{where}. Check the path, permissions and free space.")
        sys.exit(1)
