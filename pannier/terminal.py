"""What commands share: their output, their progress bars and their database."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from app.core.errors import NotFound
from app.core.progress import Progress

if TYPE_CHECKING:
    from app.core.settings import Settings
    from app.database.connection import Database
    from app.serving.shop import Shop

JsonFlag = Annotated[bool, typer.Option("--json", help="Report as JSON.")]

# Ids and headers come from users' files, and must not reach a terminal as escape sequences.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_LOG_EVERY_SECONDS = 15


def echo(text: str = "") -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(_printable(text).encode(encoding, "backslashreplace").decode(encoding), flush=True)


def echo_stderr(text: str) -> None:
    """To standard error, so that --json output stays clean."""
    with suppress(OSError):  # it may lead to a log on a full disk
        print(_printable(text), file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=str), flush=True)


def print_result(as_json: bool, document: object, *lines: str) -> None:
    if as_json:
        print_json(document)
    else:
        echo("\n".join(lines))


def print_rows(header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    table = [list(header), *(["" if cell is None else str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        echo("  ".join(map(str.ljust, row, widths)).rstrip())


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for the current stage on a terminal; in a log, a line now and then."""
    if not sys.stderr.isatty():
        yield _progress_lines()
        return

    from rich import progress as rich
    from rich.console import Console

    columns = rich.TextColumn("{task.description}", markup=False), rich.BarColumn(), rich.TaskProgressColumn()
    display = rich.Progress(
        *columns,
        rich.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    )
    tasks: dict[str, rich.TaskID] = {}

    def draw(stage: str, done: int, total: int) -> None:
        if stage not in tasks:
            while tasks:
                display.remove_task(tasks.popitem()[1])
            tasks[stage] = display.add_task(_printable(stage), total=None)
        display.update(tasks[stage], completed=done, total=total or None)

    with display:
        yield draw


@contextmanager
def open_database(settings: "Settings", create: bool) -> Iterator["Database"]:
    from app.core.scratch import sweep_scratch
    from app.database.checkpoint import checkpoint_erasures
    from app.database.connection import Database
    from app.database.migrate import prepare

    with closing(Database(settings.resolved_database_url)) as database:
        prepare(database, create=create)
        echo_stderr(f"Database: {database}")
        # An erasure or a killed process may have left these to do.
        checkpoint_erasures(database)
        sweep_scratch()
        yield database


class ImportDatabase:
    """A database is made only once a file has been read, so that a refused one leaves none behind."""

    def __init__(self, existing: "Database | None", make: Callable[[], "Database"]) -> None:
        self.existing, self._make = existing, make

    def get_or_create(self) -> "Database":
        self.existing = self.existing or self._make()
        return self.existing


@contextmanager
def open_import_database(settings: "Settings", dry_run: bool) -> Iterator[ImportDatabase]:
    """Where there is no database yet, a dry run is compared with an empty one that is thrown away."""
    from app.database.migrate import scratch_database

    with ExitStack() as stack:
        found = None
        with suppress(NotFound):
            found = stack.enter_context(open_database(settings, create=False))
        new = scratch_database() if dry_run else open_database(settings, create=True)
        yield ImportDatabase(found, lambda: stack.enter_context(new))


@contextmanager
def open_shop(create: bool) -> Iterator["Shop"]:
    from app.core.settings import load_settings
    from app.serving.shop import Shop
    from training.kinds import KINDS

    settings = load_settings()
    with open_database(settings, create) as database:
        yield Shop(settings, database, KINDS)


def _progress_lines() -> Progress:
    last = time.monotonic()

    def log(stage: str, done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last >= _LOG_EVERY_SECONDS:
            last = time.monotonic()
            echo_stderr(f"{stage}: {done / total:.0%}" if total else f"{stage}: {done:,}")

    return log


def _printable(text: str) -> str:
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
