"""Choosing among a model's versions."""

from app.artifacts.folder import Artifacts
from app.errors import NotFound
from app.serving.models import load_model
from app.store.database import Database
from app.store.versions import Version, activate, read_version, read_versions


def list_versions(database: Database, model: str) -> list[Version]:
    if not (versions := read_versions(database, model)):
        raise NotFound(f"Model {model!r} has no versions. Check its name, or train it.")
    return versions


def activate_version(database: Database, artifacts: Artifacts, model: str, version: str) -> Version:
    chosen = read_version(database, model, version)
    load_model(artifacts, model, version, {})
    activate(database, model, version)
    return chosen._replace(active=True)
