"""Runs queued training jobs beside a server, in a process that exists only while there is one to run."""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress

from app.errors import Unavailable
from app.store.database import Database
from app.store.jobs import job_is_waiting

_POLL_SECONDS = 1
_PAUSE_SECONDS = 30
"""After a worker that failed, since the next would likely fail too."""
_STOP_SECONDS = 10
_NICENESS = 10
log = logging.getLogger("pannier")


@contextmanager
def standby_worker(store_url: str, command: Sequence[str]) -> Iterator[None]:
    """`command` runs jobs until none is left. On leaving it is told to stop, and so hands its job back."""
    stop = threading.Event()
    thread = threading.Thread(target=_watch, args=[store_url, command, stop], name="standby", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(2 * _STOP_SECONDS)


def _watch(store_url: str, command: Sequence[str], stop: threading.Event) -> None:
    with closing(Database(store_url)) as database:
        while not stop.wait(_POLL_SECONDS):
            try:
                if job_is_waiting(database):
                    _work(command, stop)
            except Unavailable:  # the server logs the outage
                continue
            except (OSError, subprocess.CalledProcessError) as failure:
                log.error("The training worker failed, and another starts shortly: %s", failure)
                stop.wait(_PAUSE_SECONDS)


def _work(command: Sequence[str], stop: threading.Event) -> None:
    # Apart from the terminal, or Ctrl-C would reach it and our own signal then cut its cleanup short.
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True) as worker:
        if sys.platform != "win32":
            with suppress(OSError):  # it has ended, or runs lower still
                os.setpriority(os.PRIO_PROCESS, worker.pid, _NICENESS)
        while worker.poll() is None:
            if stop.wait(_POLL_SECONDS):
                worker.terminate()
                with suppress(subprocess.TimeoutExpired):
                    worker.wait(_STOP_SECONDS)
                worker.kill()
                return
    if worker.returncode:
        raise subprocess.CalledProcessError(worker.returncode, "pannier worker")
