"""The queue of training jobs. A worker holds a job on a lease, which also fences what it publishes."""

from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from app.core.errors import Busy, Conflict, NotFound
from app.core.times import iso
from app.database import counters
from app.database.connection import AnyRow, Database, database_time
from app.database.schema import jobs

MAX_WAITING = 20
ATTEMPTS = 3
_SECOND = 10**6
_OPEN = jobs.c.state.in_(["queued", "running"])

ScheduleName = Literal["refresh", "daily", "every"]
_REFRESH = jobs.c.schedule.is_not_distinct_from("refresh")


class Lease(NamedTuple):
    job_id: int
    attempt: int
    seconds: float
    plan: dict[str, Any]
    began_us: int  # of the first attempt
    schedule: ScheduleName | None


class LeaseLost(Conflict):
    def __init__(self) -> None:
        super().__init__("The job was cancelled, or this worker's lease ran out and it goes to the next one.")


class NoSuchJob(NotFound):
    def __init__(self) -> None:
        super().__init__("There is no such job. GET /training-jobs lists the newest.")


def enqueue(database: Database, plan: dict[str, Any]) -> dict[str, Any]:
    """Gives the job that will do just this already, if one waits or has begun on the same data."""
    with database.write() as connection:
        counters.advance(connection, "jobs", 0)  # takes the lock
        current = (jobs.c.state == "queued") | (jobs.c.changes == _changes(connection))
        asked = connection.execute(select(jobs).where(_OPEN, current, jobs.c.schedule.is_(None)))
        same = [row for row in asked if row.plan == plan]
        return _document(same[0] if same else _insert(connection, plan, None))


def enqueue_if_due(database: Database, schedule: ScheduleName, plan: dict[str, Any], seconds: float) -> bool:
    """Queue this plan unless it is waiting, or was queued within that many seconds, by any worker."""

    def due(connection: Connection) -> bool:
        recent = jobs.c.created_us > database_time(connection) - int(seconds * _SECOND)
        return (
            plan
            not in connection.scalars(
                select(jobs.c.plan).where(jobs.c.schedule == schedule, recent | _OPEN)
            ).all()
        )

    with database.read() as connection:
        if not due(connection):
            return False
    with database.write() as connection:
        counters.advance(connection, "jobs", 0)  # takes the lock
        if not due(connection):
            return False
        if schedule == "refresh":  # there are hundreds a day
            connection.execute(delete(jobs).where(_REFRESH, ~_OPEN))
        return bool(_insert(connection, plan, schedule))


def cancel(database: Database, job_id: int) -> dict[str, Any]:
    """A worker that runs it loses its lease, and so publishes nothing more."""
    with database.write() as connection:
        this = (jobs.c.job_id == job_id) & ~_REFRESH
        ended = {"state": "cancelled", "progress": None, "finished_us": database_time(connection)}
        connection.execute(update(jobs).where(this, _OPEN).values(ended))
        row = connection.execute(select(jobs).where(this)).first()
    if not row:
        raise NoSuchJob
    if row.state != "cancelled":
        raise Conflict(f"Job {job_id} has already ended as {row.state}. Roll back to undo what it published.")
    return _document(row)


def read_refresh_error(database: Database) -> str | None:
    """Why the newest automatic refresh failed, if it did."""
    rows = database.fetch(select(jobs.c.error).where(_REFRESH).order_by(jobs.c.job_id.desc()).limit(1))
    return rows[0].error if rows else None


def read_jobs(database: Database, job_id: int | None = None) -> list[dict[str, Any]]:
    """That training job, or the newest hundred."""
    query = select(jobs).where(~_REFRESH).order_by(jobs.c.job_id.desc()).limit(100)
    rows = database.fetch(query if job_id is None else query.where(jobs.c.job_id == job_id))
    return [_document(row) for row in rows]


def job_is_waiting(database: Database) -> bool:
    with database.read() as connection:
        free = select(jobs.c.job_id).where(_free(database_time(connection))).limit(1)
        return connection.execute(free).first() is not None


def claim(database: Database, seconds: float) -> Lease | None:
    """Take the oldest job that is queued, or whose worker has gone silent."""
    if not job_is_waiting(database):  # an idle worker takes no write lock
        return None
    with database.write() as connection:
        now = database_time(connection)
        silent = f"The worker went silent on each of {ATTEMPTS} attempts. See whether it ran out of memory."
        spent = update(jobs).where(_free(now), jobs.c.attempts >= ATTEMPTS)
        connection.execute(spent.values(state="failed", finished_us=now, error=silent))
        oldest = select(jobs.c.job_id).where(_free(now)).order_by(jobs.c.job_id).limit(1)
        oldest = oldest.with_for_update(skip_locked=True)
        taken = update(jobs).where(jobs.c.job_id == oldest.scalar_subquery())
        row = connection.execute(
            taken.values(
                state="running",
                attempts=jobs.c.attempts + 1,
                started_us=func.coalesce(jobs.c.started_us, now),
                free_us=now + int(seconds * _SECOND),
            ).returning(jobs)
        ).first()
    return Lease(row.job_id, row.attempts, seconds, row.plan, row.started_us, row.schedule) if row else None


def renew_lease(connection: Connection, lease: Lease, **changes: Any) -> None:
    """Renew a lease, locking its job to the end of this write. Raises LeaseLost if it has run out."""
    now = database_time(connection)
    mine = update(jobs).where(
        jobs.c.job_id == lease.job_id,
        jobs.c.attempts == lease.attempt,
        jobs.c.state == "running",
        jobs.c.free_us > now,
    )
    renewed = {"free_us": now + int(lease.seconds * _SECOND)}
    if not connection.execute(mine.values(renewed | changes)).rowcount:
        raise LeaseLost


def report(database: Database, lease: Lease, progress: dict[str, Any]) -> None:
    with database.write() as connection:
        renew_lease(connection, lease, progress=progress)


def finish(
    database: Database, lease: Lease, state: str, models: list[dict[str, Any]], error: str | None
) -> None:
    with database.write() as connection:
        now = database_time(connection)
        renew_lease(
            connection, lease, state=state, models=models, error=error, progress=None, finished_us=now
        )


def retry(database: Database, lease: Lease, error: str) -> None:
    """Queue the job again, after a pause that grows with each attempt, or fail it after the last."""
    if lease.attempt >= ATTEMPTS:
        finish(database, lease, "failed", [], error)
        return
    with database.write() as connection:
        free_us = database_time(connection) + int(lease.seconds * lease.attempt * _SECOND)
        renew_lease(connection, lease, state="queued", error=error, progress=None, free_us=free_us)


def release(database: Database, lease: Lease) -> None:
    """Hand a job back untried, as when its worker is told to stop."""
    with database.write() as connection:
        renew_lease(connection, lease, state="queued", attempts=lease.attempt - 1, progress=None, free_us=0)


def _free(now: int) -> ColumnElement[bool]:
    return _OPEN & (jobs.c.free_us <= now)


def _changes(connection: Connection) -> int:
    return counters.current(connection, "transactions") + counters.current(connection, "catalogue")


def _insert(connection: Connection, plan: dict[str, Any], schedule: ScheduleName | None) -> AnyRow:
    counters.advance(connection, "jobs")
    if connection.execute(select(func.count()).where(_OPEN)).scalar_one() >= MAX_WAITING:
        raise Busy(f"{MAX_WAITING} training jobs are waiting already. Is `pannier worker` running?")
    job_id = counters.current(connection, "jobs")
    now = database_time(connection)
    queued = insert(jobs).values(job_id=job_id, created_us=now, state="queued", attempts=0, free_us=0)
    queued = queued.values(plan=plan, schedule=schedule, changes=_changes(connection))
    return connection.execute(queued.returning(jobs)).one()


def _document(row: AnyRow) -> dict[str, Any]:
    times = {name: getattr(row, f"{name}_us") for name in ("created", "started", "finished")}
    return {
        "id": str(row.job_id),
        **{name: getattr(row, name) for name in ("state", "plan", "attempts", "progress", "error")},
        **{name: time_us and iso(time_us) for name, time_us in times.items()},
        "scheduled": row.schedule is not None,
        "models": row.models or [],
    }
