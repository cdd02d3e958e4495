"""Runs queued training jobs, one at a time, and outlives their failures."""

import gc
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from zoneinfo import ZoneInfo

from app.artifacts.repository import Artifacts
from app.errors import PannierError, Unavailable
from app.plan import Plan
from app.progress import Progress
from app.serving.lifecycle import prune
from app.store import jobs
from app.store.database import Database
from app.store.jobs import Lease, LeaseLost
from app.store.reading import has_transactions
from training.job import Job
from training.publishing import Outcome

_POLL_SECONDS = 1.0
log = logging.getLogger("pannier")


@dataclass(frozen=True)
class Schedule:
    plan: Plan
    seconds: float


@dataclass(frozen=True)
class Worker:
    database: Database
    artifacts: Artifacts
    timezone: ZoneInfo
    lease_seconds: float
    keep: int | None = None
    """Prune to this many versions of each model after a job."""

    def run(self, schedule: Schedule | None, until_idle: bool) -> None:
        trouble = None
        while True:
            try:
                # Waiting for the first orders spares a new shop a whole interval with no model.
                if schedule and has_transactions(self.database):
                    jobs.enqueue_if_due(self.database, schedule.plan.model_dump(), schedule.seconds)
                if lease := jobs.claim(self.database, self.lease_seconds):
                    self._run_job(lease)
                    gc.collect()
                    continue
                if until_idle:
                    return
                trouble = None
            except PannierError as failure:
                if str(failure) != trouble:
                    log.error(trouble := str(failure))
            time.sleep(_POLL_SECONDS)

    def _run_job(self, lease: Lease) -> None:
        log.info("Job %s: attempt %s of %s", lease.job_id, lease.attempt, jobs.ATTEMPTS)
        try:
            with self._heartbeat(lease) as progress:
                job = Job(self.database, self.artifacts, Plan(**lease.plan), progress, lease)
                outcomes = list(job.from_store(self.timezone))
        except LeaseLost:
            raise
        except Exception as failure:
            known = isinstance(failure, PannierError)
            cause = (
                str(failure)
                if known
                else f"Training broke off with {type(failure).__name__}. See the worker's log."
            )
            log.error("Job %s: %s", lease.job_id, cause, exc_info=not known)
            if known and not isinstance(failure, Unavailable):  # another try would meet the same refusal
                jobs.finish(self.database, lease, "failed", [], cause)
            else:
                jobs.retry(self.database, lease, cause)
        except BaseException:
            with suppress(PannierError):
                jobs.release(self.database, lease)
            raise
        else:
            self._finish(lease, outcomes)

    def _finish(self, lease: Lease, outcomes: list[Outcome]) -> None:
        for outcome in outcomes:
            log.info("Job %s: %s", lease.job_id, outcome.headline)
        states = {outcome.state for outcome in outcomes}
        state = "failed" if states == {"skipped"} else "rejected" if "rejected" in states else "succeeded"
        error = " ".join(outcome.headline for outcome in outcomes) if state != "succeeded" else None
        models = [{name: value for name, value in vars(o).items() if name != "metrics"} for o in outcomes]
        jobs.finish(self.database, lease, state, models, error)
        if self.keep:
            prune(self.database, self.artifacts, None, self.keep)

    @contextmanager
    def _heartbeat(self, lease: Lease) -> Iterator[Progress]:
        """Renews the lease from a thread. Once it is lost, the next report of progress ends the job."""
        latest: dict[str, Any] = {"stage": "Starting", "done": 0, "total": 0}
        ended, lost = threading.Event(), threading.Event()

        def progress(stage: str, done: int, total: int) -> None:
            nonlocal latest
            if lost.is_set():
                raise LeaseLost
            latest = {"stage": stage, "done": int(done), "total": int(total)}

        def beat() -> None:
            while not ended.wait(min(_POLL_SECONDS, lease.seconds / 4)):
                try:
                    jobs.report(self.database, lease, latest)
                except LeaseLost:
                    return lost.set()
                except Unavailable:
                    continue  # the lease may outlast the outage
            return None

        thread = threading.Thread(target=beat, name="heartbeat", daemon=True)
        thread.start()
        try:
            yield progress
        finally:
            ended.set()
            thread.join()
