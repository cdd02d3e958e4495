"""Forgetting versions, so that the active pointer and every rollback still lead somewhere."""

from collections.abc import Collection

from sqlalchemy import delete, func, select, update

from app.database.connection import Database
from app.database.schema import versions
from app.database.versions import find_rollback_target, lock_pointer, set_active, training_of


def delete_old_versions(
    database: Database, model: str, keep: int | None, *, only_scheduled: bool = False
) -> list[str]:
    """Forget refreshes and all but the newest trainings, and name them.

    The active version stays, with its training and its rollback target.
    """
    with database.write() as connection:
        active = lock_pointer(connection, model).active_version
        spared = {active, training_of(connection, model, active), find_rollback_target(connection, model)}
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
            pointer = lock_pointer(connection, model)
            removal = delete(versions).where(of_model, versions.c.version == version)
            earlier = connection.scalar(
                removal.returning(func.coalesce(*versions.c["refresh_of", "replaced"]))
            )
            orphans = update(versions).where(of_model, versions.c.refresh_of == version)
            connection.execute(orphans.values(refresh_of=None, replaced=earlier))
            successors = update(versions).where(of_model, versions.c.replaced == version)
            connection.execute(successors.values(replaced=func.nullif(earlier, versions.c.version)))
            if pointer.active_version == version:
                set_active(connection, model, earlier, pointer.decided_us)
