"""`pannier backup` and `pannier restore`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pannier.terminal import JsonFlag, echo, open_shop, print_json, print_rows, progress_bars


def backup(folder: Annotated[Path, typer.Argument(help="A new folder.")], as_json: JsonFlag = False) -> None:
    """Copy the database and every sound version to a folder, while they are in use."""
    from app.serving import backups

    with open_shop(create=False) as shop, progress_bars() as progress:
        summary = backups.back_up(shop, folder, progress)
    if as_json:
        print_json(summary)
        return
    echo(f"Backed up the database and {summary['versions']} versions to {folder}.")
    _echo_left_out(summary)


def restore(
    folder: Annotated[Path, typer.Argument(help="What `pannier backup` wrote.")], as_json: JsonFlag = False
) -> None:
    """Fill an empty database, SQLite or Postgres, from a backup."""
    from app.serving import backups

    backups.backup_date(folder)  # refuses a wrong folder before a database is made
    with open_shop(create=True) as shop, progress_bars() as progress:
        summary = backups.restore(shop, folder, progress)
    if as_json:
        print_json(summary)
        return
    echo(
        f"Restored the database and {summary['versions']} versions from {folder}, as of {summary['created']}."
    )
    _echo_left_out(summary)
    echo("Repeat any erasure that was made after that date.")
    if summary["keys"]:
        echo("These keys work again. If you revoked one after that date, run `pannier keys revoke ID`.")
        print_rows(("Id", "Name", "Scope", "Created"), (key.values() for key in summary["keys"]))
    else:
        echo("The backup holds no valid key.")


def _echo_left_out(summary: dict[str, Any]) -> None:
    for entry in summary["left_out"]:
        echo("Left out version {version} of {model}, which is damaged: {cause}.".format_map(entry))
        if entry["was_active"] and entry["active_version"]:
            echo(f"  It was the active one. In its place is the earlier version {entry['active_version']}.")
        elif entry["was_active"]:
            echo("  It was the active one, and no earlier one takes its place. Train again after a restore.")
