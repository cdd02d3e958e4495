"""Runs queued and due jobs beside a server, in a process that exists only while there is one to run."""

import logging
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from app.database.jobs import job_is_waiting
from app.serving.background import PeriodicTask
from app.serving.schedule import Schedule
from app.serving.shop import Shop

_POLL_SECONDS = 1
_PAUSE_SECONDS = 30
"""After a worker that failed, since the next would likely fail too."""
_STOP_SECONDS = 10
_NICENESS = 10
log = logging.getLogger("pannier")


@contextmanager
def embedded_worker(shop: Shop, schedule: Schedule, command: Sequence[str]) -> Iterator[None]:
    """`command` runs jobs until none is left. On leaving it is told to stop, and so hands its job back."""
    worker, paused_until = None, 0.0

    def poll() -> None:
        nonlocal worker, paused_until
        if worker and worker.poll() is not None:
            if worker.returncode:
                log.error(
                    "The training worker failed with status %s, and another starts shortly.",
                    worker.returncode,
                )
                paused_until = time.monotonic() + _PAUSE_SECONDS
            worker = None
        if not worker and time.monotonic() >= paused_until and job_is_waiting(shop.database):
            worker = _start(command)
        schedule.queue_due_jobs(shop)

    try:
        with PeriodicTask("start a training worker", _POLL_SECONDS, poll):
            yield
    finally:
        if worker:
            worker.terminate()
            with suppress(subprocess.TimeoutExpired):
                worker.wait(_STOP_SECONDS)
            worker.kill()
            worker.wait()


def _start(command: Sequence[str]) -> subprocess.Popen[bytes]:
    # Apart from the terminal, or Ctrl-C would reach it and our own signal then cut its cleanup short.
    worker = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
    if sys.platform != "win32":
        with suppress(OSError):  # it has ended, or runs lower still
            os.setpriority(os.PRIO_PROCESS, worker.pid, _NICENESS)
    return worker
