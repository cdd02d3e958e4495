"""The versions of each model, and the pointer to the active one."""

from typing import Any, NamedTuple

from sqlalchemy import Connection, insert, select, update

from app.errors import Conflict, NotFound
from app.store import counters
from app.store.database import Database, upsert
from app.store.schema import models, versions
from app.times import now_us


class Pointer(NamedTuple):
    kind: str
    active_version: str | None
    switches: int


class Version(NamedTuple):
    model: str
    version: str
    active: bool
    manifest: dict[str, Any]

    def document(self) -> dict[str, Any]:
        return self.manifest | {"active": self.active}


def read_pointers(database: Database) -> dict[str, Pointer]:
    with database.read() as connection:
        rows = connection.execute(select(models).order_by(models.c.model))
        return {model: Pointer(*rest) for model, *rest in rows}


def catalogue_revision(database: Database) -> int:
    with database.read() as connection:
        return counters.current(connection, "catalogue")


def read_versions(
    database: Database, model: str | None = None, *, only_active: bool = False
) -> list[Version]:
    """Newest first."""
    active = models.c.active_version.is_not_distinct_from(versions.c.version)
    query = (
        select(versions.c.model, versions.c.version, active, versions.c.manifest)
        .join_from(versions, models, versions.c.model == models.c.model)
        .order_by(versions.c.model, versions.c.created_us.desc())
    )
    if model is not None:
        query = query.where(versions.c.model == model)
    with database.read() as connection:
        rows = connection.execute(query.where(active) if only_active else query)
        return [Version(*row) for row in rows]


def read_version(database: Database, model: str, version: str) -> Version:
    found = next((entry for entry in read_versions(database, model) if entry.version == version), None)
    if not found:
        raise NotFound(f"Model {model!r} has no version {version!r}. List its versions to see which it has.")
    return found


def record_version(database: Database, manifest: dict[str, Any], activate_if_switches: int | None) -> bool:
    """Record a written version, and say whether it went live.

    It does only if the pointer has not moved since the job read it, so a job never undoes a rollback.
    """
    model, kind, version = manifest["model"], manifest["kind"], manifest["version"]
    with database.write() as connection:
        first = upsert(connection, models).values(model=model, kind=kind, switches=0)
        connection.execute(first.on_conflict_do_nothing())
        check_kind(model, kind, connection.scalar(select(models.c.kind).where(models.c.model == model)))
        connection.execute(
            insert(versions).values(model=model, version=version, created_us=now_us(), manifest=manifest)
        )
        return activate_if_switches is not None and _point(connection, model, version, activate_if_switches)


def check_kind(model: str, kind: str, stored_kind: str | None) -> None:
    if stored_kind not in (None, kind):
        raise Conflict(
            f"{model!r} already names a {stored_kind} model, whose callers send other requests. "
            "Choose another --name."
        )


def activate(database: Database, model: str, version: str) -> None:
    with database.write() as connection:
        _point(connection, model, version, None)


def _point(connection: Connection, model: str, version: str, switches: int | None) -> bool:
    move = update(models).where(models.c.model == model)
    if switches is not None:
        move = move.where(models.c.switches == switches)
    if not connection.execute(move.values(active_version=version, switches=models.c.switches + 1)).rowcount:
        return False
    mark = update(versions).where(versions.c.model == model, versions.c.version == version)
    if not connection.execute(mark.values(activated_us=now_us())).rowcount:
        raise NotFound(f"Model {model!r} has no version {version!r}.")
    return True
