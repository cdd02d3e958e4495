"""`pannier backup` and `pannier restore`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pannier.terminal import JsonFlag, open_shop, print_json, print_rows, progress_bars, say


def backup(folder: Annotated[Path, typer.Argument(help="A new folder.")], as_json: JsonFlag = False) -> None:
    """Copy the store and every sound version to a folder, while they are in use."""
    from app.serving import backups

    with open_shop(create=False) as shop, progress_bars() as progress:
        account = backups.back_up(shop.database, shop.artifacts, folder, progress)
    if as_json:
        print_json(account)
        return
    say(f"Backed up the store and {account['versions']} versions to {folder}.")
    _say_left_out(account)


def restore(
    folder: Annotated[Path, typer.Argument(help="What `pannier backup` wrote.")], as_json: JsonFlag = False
) -> None:
    """Fill an empty store, SQLite or Postgres, from a backup."""
    from app.serving import backups

    backups.backup_date(folder)  # refuses a wrong folder before a store is made
    with open_shop(create=True) as shop, progress_bars() as progress:
        account = backups.restore(shop.database, shop.artifacts, folder, progress)
    if as_json:
        print_json(account)
        return
    say(f"Restored the store and {account['versions']} versions from {folder}, as of {account['created']}.")
    _say_left_out(account)
    say("Repeat any erasure that was made after that date.")
    if account["keys"]:
        say("These keys work again. If you revoked one after that date, run `pannier keys revoke ID`.")
        print_rows(("Id", "Name", "Scope", "Created"), (key.values() for key in account["keys"]))
    else:
        say("The backup holds no valid key.")


def _say_left_out(account: dict[str, Any]) -> None:
    for entry in account["left_out"]:
        say("Left out version {version} of {model}, which is damaged: {cause}.".format_map(entry))
        if entry["was_active"] and entry["active_version"]:
            say(f"  It was the active one. In its place is the earlier version {entry['active_version']}.")
        elif entry["was_active"]:
            say("  It was the active one, and no earlier one takes its place. Train again after a restore.")
