"""Runs queued training jobs beside a server, in a process that exists only while there is one to run."""

import logging
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress

from app.database.connection import Database
from app.database.jobs import job_is_waiting
from app.serving.background import PeriodicTask

_POLL_SECONDS = 1
_PAUSE_SECONDS = 30
"""After a worker that failed, since the next would likely fail too."""
_STOP_SECONDS = 10
_NICENESS = 10
log = logging.getLogger("pannier")


@contextmanager
def embedded_worker(database_url: str, command: Sequence[str]) -> Iterator[None]:
    """`command` runs jobs until none is left. On leaving it is told to stop, and so hands its job back."""
    database, worker, paused_until = Database(database_url), None, 0.0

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
        if not worker and time.monotonic() >= paused_until and job_is_waiting(database):
            worker = _start(command)

    try:
        with closing(database), PeriodicTask("start a training worker", _POLL_SECONDS, poll):
            yield
    finally:
        if worker:
            worker.terminate()
            with suppress(subprocess.TimeoutExpired):
                worker.wait(_STOP_SECONDS)
            worker.kill()
            worker.wait()


def _start(command: Sequence[str]) -> subprocess.Popen[bytes]:
    # Apart from the terminal, or Ctrl-C would reach it and our own feature then cut its cleanup short.
    worker = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
    if sys.platform != "win32":
        with suppress(OSError):  # it has ended, or runs lower still
            os.setpriority(os.PRIO_PROCESS, worker.pid, _NICENESS)
    return worker
