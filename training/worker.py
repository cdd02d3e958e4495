"""Runs queued refreshes and trainings, one at a time, and outlives their failures."""

import gc
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from app.core.errors import Busy, PannierError, Unavailable, for_command_line
from app.core.progress import Progress
from app.database import jobs
from app.database.jobs import Lease, LeaseLost
from app.serving.background import PeriodicTask
from app.serving.plan import TrainingPlan
from app.serving.schedule import KEPT_TRAININGS, Schedule
from app.serving.shop import Shop
from app.serving.versions import prune
from training.job import Job
from training.publishing import Outcome
from training.refreshing import refresh_baskets

_POLL_SECONDS = 1.0
log = logging.getLogger("pannier")


@dataclass(frozen=True)
class Worker:
    shop: Shop
    lease_seconds: float
    keep: int | None = None
    """After a job, prune each model to this many trainings. Otherwise only scheduled ones are pruned."""

    def run(self, schedule: Schedule, until_idle: bool) -> None:
        trouble = None
        while True:
            try:
                with suppress(Busy):  # a full queue must still be worked off
                    schedule.queue_due_jobs(self.shop)
                if lease := jobs.claim(self.shop.database, self.lease_seconds):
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
                outcomes = self._work(lease, progress)
        except LeaseLost:
            raise
        except Exception as failure:
            known = isinstance(failure, PannierError)
            unknown = f"It broke off with {type(failure).__name__}. See the worker's log."
            cause = failure.message if isinstance(failure, PannierError) else unknown
            log.error("Job %s: %s", lease.job_id, for_command_line(cause), exc_info=not known)
            if known and not isinstance(failure, Unavailable):  # another try would meet the same refusal
                jobs.finish(self.shop.database, lease, "failed", [], cause)
            else:
                jobs.retry(self.shop.database, lease, cause)
        except BaseException:
            with suppress(PannierError):
                jobs.release(self.shop.database, lease)
            raise
        else:
            self._finish(lease, outcomes)

    def _work(self, lease: Lease, progress: Progress) -> list[Outcome]:
        if lease.schedule == "refresh":
            return [refresh_baskets(self.shop, progress, lease)]
        job = Job(self.shop, TrainingPlan(**lease.plan), progress, lease)
        log.info("Job %s: %s", lease.job_id, job.device.explanation)
        return list(job.from_orders())

    def _finish(self, lease: Lease, outcomes: list[Outcome]) -> None:
        for outcome in outcomes:
            log.info("Job %s: %s", lease.job_id, for_command_line(outcome.headline))
        states = {outcome.state for outcome in outcomes}
        failed = states == {"skipped"} and lease.schedule != "refresh"
        state = "failed" if failed else "rejected" if "rejected" in states else "succeeded"
        error = " ".join(outcome.headline for outcome in outcomes) if state != "succeeded" else None
        models = [{name: value for name, value in vars(o).items() if name != "metrics"} for o in outcomes]
        jobs.finish(self.shop.database, lease, state, models, error)
        prune(self.shop, None, self.keep or KEPT_TRAININGS, only_scheduled=not self.keep)

    @contextmanager
    def _heartbeat(self, lease: Lease) -> Iterator[Progress]:
        """Renews the lease from a thread. Once it is lost, the next report of progress ends the job."""
        latest: dict[str, Any] = {"stage": "Starting", "done": 0, "total": 0}
        lost = threading.Event()

        def progress(stage: str, done: int, total: int) -> None:
            nonlocal latest
            if lost.is_set():
                raise LeaseLost
            latest = {"stage": stage, "done": int(done), "total": int(total)}

        def renew() -> None:
            try:
                jobs.report(self.shop.database, lease, latest)
            except LeaseLost:
                lost.set()

        with PeriodicTask("renew the job's lease", min(_POLL_SECONDS, lease.seconds / 4), renew):
            yield progress
