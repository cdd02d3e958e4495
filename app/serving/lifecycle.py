"""Choosing among a model's versions."""

from app.artifacts.repository import Artifacts
from app.errors import Conflict
from app.serving.models import load_model
from app.store.database import Database
from app.store.versions import (
    Version,
    activate,
    forget_versions,
    read_pointers,
    read_version,
    read_versions,
    rollback_target,
)


def activate_version(
    database: Database, artifacts: Artifacts, model: str, version: str, *, rollback: bool = False
) -> Version:
    chosen = read_version(database, model, version)
    load_model(artifacts, model, version, None)
    activate(database, model, version, rollback=rollback)
    return chosen._replace(active=True)


def roll_back(database: Database, artifacts: Artifacts, model: str, version: str | None = None) -> Version:
    """If the caller names the `version` that it means, no other is activated."""
    read_versions(database, model)
    if not (target := version or rollback_target(database, model)):
        raise Conflict(f"No kept version of {model!r} was active before this one. Activate one by name.")
    return activate_version(database, artifacts, model, target, rollback=True)


def prune(database: Database, artifacts: Artifacts, model: str | None, keep: int) -> dict[str, list[str]]:
    """Per model, the versions removed. The store forgets them first, so none can be activated half gone."""
    removed = {}
    for name in [model] if model else read_pointers(database):
        removed[name] = forget_versions(database, name, keep)
        for version in removed[name]:
            artifacts.remove(name, version)
        artifacts.sweep_drafts(name)
    return removed
