"""The `pannier` command."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from app.core.errors import PannierError
from pannier.commands import (
    backup,
    demo,
    erase,
    export,
    generate,
    import_items,
    import_orders,
    imports,
    keys,
    migrate,
    models,
    refresh,
    rules,
    score,
    serve,
    status,
    train,
    worker,
)
from pannier.terminal import echo, echo_stderr

cli = typer.Typer(
    help="Basket recommendations, purchase propensity and synthetic baskets from a shop's orders.",
    epilog="Try `pannier demo`. With your own orders, run `import FILE`, `train`, then `serve`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    rich_markup_mode=None,
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "demo": demo.demo,
    "import": import_orders.import_orders,
    "import-items": import_items.import_items,
    "export": export.export,
    "status": status.status,
    "train": train.train,
    "train-table": train.train_table,
    "refresh": refresh.refresh,
    "serve": serve.serve,
    "score": score.score,
    "generate": generate.generate,
    "worker": worker.worker,
    "erase": erase.erase,
    "migrate": migrate.migrate,
    "backup": backup.backup,
    "restore": backup.restore,
}
for _name, _command in _COMMANDS.items():
    cli.command(_name)(_command)
cli.add_typer(imports.imports, name="imports")
cli.add_typer(models.models, name="models")
cli.add_typer(rules.rules, name="rules")
cli.add_typer(keys.keys, name="keys")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        echo(f"pannier {version('pannier')}")
        raise typer.Exit


@cli.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", help="Print the release.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Options of `pannier` itself."""


def main(words: list[str] | None = None) -> None:
    # By default idle maths threads spin so long that training beside a busy server runs ten times slower.
    os.environ.setdefault("GOMP_SPINCOUNT", "5000")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    # By default, sweeping the libraries' objects at start and exit takes a third of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # Told to stop, a command unwinds: drafts are removed, and a worker hands its job back.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    try:
        cli(words, prog_name="pannier")
    except PannierError as refusal:
        echo_stderr(f"Error: {refusal}")
        sys.exit(1)
    except OSError as failure:
        where = f" ({os.fsdecode(failure.filename)})" if failure.filename else ""
        echo_stderr(
            f"Error: {failure.strerror or failure}{where}. Check the path, permissions and free space."
        )
        sys.exit(1)
