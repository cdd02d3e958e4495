"""Backing up and restoring. A damaged version is left out, and never keeps the rest from being copied."""

from contextlib import closing
from pathlib import Path
from typing import Any

from app.artifacts.repository import Artifacts, Damaged
from app.core.errors import BadInput
from app.core.progress import Progress
from app.core.scratch import scratch_folder
from app.core.times import iso_seconds, now_us
from app.database.connection import Database
from app.database.copying import check_empty, copy_database
from app.database.keys import read_keys
from app.database.migrate import open_backup, prepare
from app.database.pruning import drop_versions
from app.database.versions import Version, read_pointers, read_versions
from app.serving.shop import Shop

_DATABASE, _DATE = "pannier.db", "created.txt"


def back_up(shop: Shop, folder: Path, progress: Progress) -> dict[str, Any]:
    if folder.exists():
        raise BadInput(f"{folder} exists already. Name a new folder, so that no backup is overwritten.")
    with scratch_folder(folder.absolute().parent) as scratch:
        draft = scratch / "home"
        created = iso_seconds(now_us())
        with closing(Database(f"sqlite:///{draft / _DATABASE}")) as copy:
            prepare(copy, create=True)
            copy_database(shop.database, copy, progress)
            damaged = _copy_versions(copy, shop.artifacts, Artifacts(None, draft), progress)
            summary = _leave_out(copy, damaged)
        # A refresh that the next one replaced meanwhile is no loss, since its training stands in.
        kept = {version.version for version in read_versions(shop.database)}
        replaced = {v.version for v, _ in damaged if "refresh" in v.manifest} - kept
        summary["left_out"] = [entry for entry in summary["left_out"] if entry["version"] not in replaced]
        (draft / _DATE).write_text(created)
        draft.rename(folder)
    return {"folder": folder, "created": created} | summary


def restore(shop: Shop, folder: Path, progress: Progress) -> dict[str, Any]:
    created = backup_date(folder)
    with open_backup(folder / _DATABASE) as copy:
        check_empty(shop.database)
        damaged = _copy_versions(copy, Artifacts(None, folder), shop.artifacts, progress)
        copy_database(copy, shop.database, progress)
    keys = [
        {"id": key.key_id, "name": key.name, "scope": key.scope, "created": iso_seconds(key.created_us)}
        for key in read_keys(shop.database)
        if key.revoked_us is None
    ]
    return {"folder": folder, "created": created, "keys": keys} | _leave_out(shop.database, damaged)


def backup_date(folder: Path) -> str:
    """The first release did not note it, so there it is when the database's file was last written."""
    if not (folder / _DATABASE).is_file():
        raise BadInput(f"{folder} holds no {_DATABASE}. Name a folder that `pannier backup` wrote.")
    if (folder / _DATE).is_file():
        return (folder / _DATE).read_text().strip()
    return iso_seconds((folder / _DATABASE).stat().st_mtime_ns // 1_000)


def _copy_versions(
    database: Database, source: Artifacts, target: Artifacts, progress: Progress
) -> list[tuple[Version, str]]:
    """Copy and verify every version that the database records. Returns the damaged ones, with causes."""
    versions, damaged = read_versions(database), []
    for done, version in enumerate(versions):
        progress("Copying versions", done, len(versions))
        try:
            target.copy_from(source, version.model, version.version)
        except Damaged as damage:
            damaged.append((version, damage.cause))
    return damaged


def _leave_out(database: Database, damaged: list[tuple[Version, str]]) -> dict[str, Any]:
    for model in {version.model for version, _ in damaged}:
        drop_versions(database, model, [version.version for version, _ in damaged if version.model == model])
    pointers = read_pointers(database)
    left_out = [
        {
            "model": version.model,
            "version": version.version,
            "cause": cause,
            "was_active": version.active,
            "active_version": pointers[version.model].active_version,
        }
        for version, cause in damaged
    ]
    return {"versions": len(read_versions(database)), "left_out": left_out}
