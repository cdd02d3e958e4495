"""`pannier backup` and `pannier restore`."""

import tempfile
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from app.errors import BadInput
from pannier.terminal import JsonFlag, open_shop, print_json, progress_bars, say

_STORE = "pannier.db"


def backup(folder: Annotated[Path, typer.Argument(help="A new folder.")], as_json: JsonFlag = False) -> None:
    """Copy the store and every version to a folder, while they are in use."""
    from app.artifacts.repository import Artifacts
    from app.serving.lifecycle import copy_versions
    from app.store.copying import copy_store
    from app.store.database import Database
    from app.store.migrate import prepare

    if folder.exists():
        raise BadInput(f"{folder} exists already. Name a new folder, so that no backup is overwritten.")
    with (
        open_shop(create=False) as shop,
        progress_bars() as progress,
        tempfile.TemporaryDirectory(prefix=".backup-", dir=folder.absolute().parent) as scratch,
    ):
        draft = Path(scratch, "home")
        with closing(Database(f"sqlite:///{draft / _STORE}")) as copy:
            prepare(copy, create=True)
            copy_store(shop.database, copy, progress)
            count = copy_versions(copy, shop.artifacts, Artifacts(None, draft), progress)
        draft.rename(folder)
    _tell(f"Backed up the store and {count} versions to {folder}.", folder, count, as_json)


def restore(
    folder: Annotated[Path, typer.Argument(help="What `pannier backup` wrote.")], as_json: JsonFlag = False
) -> None:
    """Fill an empty store, SQLite or Postgres, from a backup."""
    from app.artifacts.repository import Artifacts
    from app.serving.lifecycle import copy_versions
    from app.store.copying import check_empty, copy_store
    from app.store.migrate import open_backup

    if not (folder / _STORE).is_file():
        raise BadInput(f"{folder} holds no {_STORE}. Name a folder that `pannier backup` wrote.")
    with (
        open_shop(create=True) as shop,
        progress_bars() as progress,
        open_backup(folder / _STORE) as copy,
    ):
        check_empty(shop.database)
        count = copy_versions(copy, Artifacts(None, folder), shop.artifacts, progress)
        copy_store(copy, shop.database, progress)
    _tell(f"Restored the store and {count} versions from {folder}.", folder, count, as_json)


def _tell(sentence: str, folder: Path, versions: int, as_json: bool) -> None:
    if as_json:
        print_json({"folder": folder, "versions": versions})
    else:
        say(sentence)
