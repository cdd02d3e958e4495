"""The versions of each model, and the pointer to the active one."""

from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, func, insert, select, update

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
        pointer = _locked(connection, model)
        check_kind(model, kind, pointer.kind)
        live = began_us is not None and pointer.decided_us <= began_us
        replaced = _training_of(connection, model, pointer.active_version) if live else None
        _insert(connection, manifest, replaced=replaced, scheduled=bool(lease and lease.schedule))
        if live:
            _set_active(connection, model, version, began_us)
        return live


def record_refresh(
    database: Database, manifest: dict[str, Any], parent: str, began_us: int, lease: Lease | None
) -> bool:
    """Record it and make it active, unless anything has happened to `parent`. That counts as no decision."""
    model = manifest["model"]
    with database.write() as connection:
        if lease:
            renew_lease(connection, lease)
        pointer = _locked(connection, model)
        if pointer.active_version != parent or pointer.decided_us > began_us:
            return False
        _insert(connection, manifest, refresh_of=_training_of(connection, model, parent))
        _set_active(connection, model, manifest["version"], pointer.decided_us)
        return True


def check_kind(model: str, kind: str, stored_kind: str | None) -> None:
    if stored_kind not in (None, kind):
        raise Conflict(
            f"{model!r} already names a {stored_kind} model, whose callers send other requests. "
            "Choose another `--name`."
        )


def rollback_target(database: Database, model: str) -> str | None:
    with database.read() as connection:
        return _rollback_target(connection, model)


def activate(database: Database, model: str, version: str, *, rollback: bool = False) -> None:
    """A rollback leaves its target's own target alone, so a second one goes further back."""
    with database.write() as connection:
        active = _locked(connection, model).active_version
        if rollback and version != _rollback_target(connection, model):
            raise Conflict(
                f"A rollback of {model!r} does not lead to {version} now; version {active} is active. "
                "List the versions again, or activate that one by name."
            )
        if not (training := _training_of(connection, model, version)):
            raise NotFound(f"Version {version!r} of {model!r} has been pruned. Choose another.")
        before = _training_of(connection, model, active)
        if not rollback and before != training:
            mark = update(versions).where(versions.c.model == model, versions.c.version == training)
            connection.execute(mark.values(replaced=before))
        _set_active(connection, model, version, database_time(connection))


def delete_old_versions(
    database: Database, model: str, keep: int | None, *, only_scheduled: bool = False
) -> list[str]:
    """Forget refreshes and all but the newest trainings, and name them.

    The active version stays, with its training and its rollback target.
    """
    with database.write() as connection:
        active = _locked(connection, model).active_version
        spared = {active, _training_of(connection, model, active), _rollback_target(connection, model)}
        of_model = versions.c.model == model
        listed = select(*versions.c["version", "refresh_of", "scheduled"]).where(of_model)
        rows = connection.execute(listed.order_by(versions.c.created_us.desc())).all()
        trainings = [row for row in rows if not row.refresh_of and (row.scheduled or not only_scheduled)]
        surplus = [row for row in rows if row.refresh_of] + ([] if keep is None else trainings[keep:])
        old = [row.version for row in surplus if row.version not in spared]
        connection.execute(delete(versions).where(of_model, versions.c.version.in_(old)))
        successors = update(versions).where(of_model, versions.c.replaced.in_(old))
        connection.execute(successors.values(replaced=None))
        return old


def drop_versions(database: Database, model: str, dropped: Collection[str]) -> None:
    """Forget these. Whatever led to one, the active pointer too, leads to what it had replaced.

    A refresh leads to its training, and takes the place of one that is dropped.
    """
    of_model = versions.c.model == model
    with database.write() as connection:
        for version in dropped:
            pointer = _locked(connection, model)
            removal = delete(versions).where(of_model, versions.c.version == version)
            earlier = connection.scalar(
                removal.returning(func.coalesce(*versions.c["refresh_of", "replaced"]))
            )
            orphans = update(versions).where(of_model, versions.c.refresh_of == version)
            connection.execute(orphans.values(refresh_of=None, replaced=earlier))
            successors = update(versions).where(of_model, versions.c.replaced == version)
            connection.execute(successors.values(replaced=func.nullif(earlier, versions.c.version)))
            if pointer.active_version == version:
                _set_active(connection, model, earlier, pointer.decided_us)


def _insert(connection: Connection, manifest: dict[str, Any], **columns: Any) -> None:
    named = {"model": manifest["model"], "version": manifest["version"], "manifest": manifest}
    connection.execute(insert(versions).values(created_us=database_time(connection), **named, **columns))


def _training_of(connection: Connection, model: str, version: str | None) -> str | None:
    training = select(func.coalesce(*versions.c["refresh_of", "version"]))
    return connection.execute(
        training.where(versions.c.model == model, versions.c.version == version)
    ).scalar()


def _locked(connection: Connection, model: str) -> AnyRow:
    row = connection.execute(select(models).where(models.c.model == model).with_for_update()).first()
    if not row:
        raise NotFound(f"There is no model {model!r}. `pannier models list` names them.")
    return row


def _rollback_target(connection: Connection, model: str) -> str | None:
    active = connection.scalar(select(models.c.active_version).where(models.c.model == model))
    training = _training_of(connection, model, active)
    target = select(versions.c.replaced).where(versions.c.model == model, versions.c.version == training)
    return connection.execute(target).scalar()


def _set_active(connection: Connection, model: str, version: str | None, decided_us: int | None) -> None:
    pointer = update(models).where(models.c.model == model)
    connection.execute(pointer.values(active_version=version, decided_us=decided_us))
