"""The versions of each model, and the pointer to the active one."""

from typing import Any, NamedTuple

from sqlalchemy import Connection, func, insert, select, update

from app.core.errors import Conflict, NotFound
from app.database.connection import AnyRow, Database, database_time, upsert
from app.database.jobs import Lease, renew_lease
from app.database.schema import models, versions


class Pointer(NamedTuple):
    kind: str
    active_version: str | None


class Version(NamedTuple):
    model: str
    version: str
    active: bool
    manifest: dict[str, Any]


class ActiveVersion(NamedTuple):
    model: str
    manifest: dict[str, Any]
    training: dict[str, Any]
    """The manifest of the training that it is, or is a refresh of."""
    age_seconds: float
    chosen_by_hand: bool


def read_active_versions(database: Database) -> list[ActiveVersion]:
    """A job's decision dates from its start, so one that is later than the training was made by hand."""
    active, training = versions.alias(), versions.alias()
    query = (
        select(*models.c["model", "decided_us"], active.c.manifest, *training.c["manifest", "created_us"])
        .join_from(
            models, active, (active.c.model == models.c.model) & (active.c.version == models.c.active_version)
        )
        .join(
            training,
            (training.c.model == models.c.model)
            & (training.c.version == func.coalesce(active.c.refresh_of, active.c.version)),
        )
        .order_by(models.c.model)
    )
    now = read_database_time(database)
    return [
        ActiveVersion(model, manifest, trained, (now - trained_us) / 1e6, decided_us > trained_us)
        for model, decided_us, manifest, trained, trained_us in database.fetch(query)
    ]


def read_pointers(database: Database) -> dict[str, Pointer]:
    rows = database.fetch(select(*models.c["model", "kind", "active_version"]).order_by(models.c.model))
    return {model: Pointer(*rest) for model, *rest in rows}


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
    found = [Version(*row) for row in database.fetch(query.where(active) if only_active else query)]
    if model is not None and not found and not only_active:
        raise NotFound(f"Model {model!r} has no versions. Check its name, or train it.")
    return found


def read_version(database: Database, model: str, version: str) -> Version:
    found = next((entry for entry in read_versions(database, model) if entry.version == version), None)
    if not found:
        raise NotFound(f"Model {model!r} has no version {version!r}. List its versions to see which it has.")
    return found


def read_database_time(database: Database) -> int:
    with database.read() as connection:
        return database_time(connection)


def record_version(
    database: Database, manifest: dict[str, Any], began_us: int | None, lease: Lease | None
) -> bool:
    """Record a written version, and say whether it went live.

    It does only if nothing was decided about the model since its job began, so a job never undoes a rollback.
    """
    model, kind, version = manifest["model"], manifest["kind"], manifest["version"]
    with database.write() as connection:
        if lease:
            renew_lease(connection, lease)
        first = upsert(connection, models).values(model=model, kind=kind, decided_us=0)
        connection.execute(first.on_conflict_do_nothing())
        pointer = lock_pointer(connection, model)
        check_kind(model, kind, pointer.kind)
        live = began_us is not None and pointer.decided_us <= began_us
        replaced = training_of(connection, model, pointer.active_version) if live else None
        _insert(connection, manifest, replaced=replaced, scheduled=bool(lease and lease.schedule))
        if live:
            set_active(connection, model, version, began_us)
        return live


def record_refresh(
    database: Database, manifest: dict[str, Any], parent: str, began_us: int, lease: Lease | None
) -> bool:
    """Record it and make it active, unless anything has happened to `parent`. That counts as no decision."""
    model = manifest["model"]
    with database.write() as connection:
        if lease:
            renew_lease(connection, lease)
        pointer = lock_pointer(connection, model)
        if pointer.active_version != parent or pointer.decided_us > began_us:
            return False
        _insert(connection, manifest, refresh_of=training_of(connection, model, parent))
        set_active(connection, model, manifest["version"], pointer.decided_us)
        return True


def check_kind(model: str, kind: str, stored_kind: str | None) -> None:
    if stored_kind not in (None, kind):
        raise Conflict(
            f"{model!r} already names a {stored_kind} model, whose callers send other requests. "
            "Choose another `--name`."
        )


def rollback_target(database: Database, model: str) -> str | None:
    with database.read() as connection:
        return find_rollback_target(connection, model)


def activate(database: Database, model: str, version: str, *, rollback: bool = False) -> None:
    """A rollback leaves its target's own target alone, so a second one goes further back."""
    with database.write() as connection:
        active = lock_pointer(connection, model).active_version
        if rollback and version != find_rollback_target(connection, model):
            raise Conflict(
                f"A rollback of {model!r} does not lead to {version} now; version {active} is active. "
                "List the versions again, or activate that one by name."
            )
        if not (training := training_of(connection, model, version)):
            raise NotFound(f"Version {version!r} of {model!r} has been pruned. Choose another.")
        before = training_of(connection, model, active)
        if not rollback and before != training:
            mark = update(versions).where(versions.c.model == model, versions.c.version == training)
            connection.execute(mark.values(replaced=before))
        set_active(connection, model, version, database_time(connection))


def _insert(connection: Connection, manifest: dict[str, Any], **columns: Any) -> None:
    named = {"model": manifest["model"], "version": manifest["version"], "manifest": manifest}
    connection.execute(insert(versions).values(created_us=database_time(connection), **named, **columns))


def training_of(connection: Connection, model: str, version: str | None) -> str | None:
    training = select(func.coalesce(*versions.c["refresh_of", "version"]))
    return connection.execute(
        training.where(versions.c.model == model, versions.c.version == version)
    ).scalar()


def lock_pointer(connection: Connection, model: str) -> AnyRow:
    row = connection.execute(select(models).where(models.c.model == model).with_for_update()).first()
    if not row:
        raise NotFound(f"There is no model {model!r}. `pannier models list` names them.")
    return row


def find_rollback_target(connection: Connection, model: str) -> str | None:
    active = connection.scalar(select(models.c.active_version).where(models.c.model == model))
    training = training_of(connection, model, active)
    target = select(versions.c.replaced).where(versions.c.model == model, versions.c.version == training)
    return connection.execute(target).scalar()


def set_active(connection: Connection, model: str, version: str | None, decided_us: int | None) -> None:
    pointer = update(models).where(models.c.model == model)
    connection.execute(pointer.values(active_version=version, decided_us=decided_us))
