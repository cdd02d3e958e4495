import os
import sys

from app.core.settings import Settings
from app.database import jobs
from app.database.jobs import job_is_waiting
from app.serving.embedded_worker import embedded_worker
from app.serving.schedule import Schedule
from app.serving.shop import Shop
from tests.support.processes import eventually

# Stands in for a worker that is busy until it is told to stop.
BUSY = """
import os, pathlib, signal, sys, time
notes = pathlib.Path(sys.argv[1])
signal.signal(signal.SIGTERM, lambda *_: sys.exit(notes.write_text(f"stopped at {os.nice(0)}")))
notes.write_text("started")
time.sleep(600)
"""


def test_a_job_waits_only_while_a_worker_could_claim_it(database):
    assert not job_is_waiting(database)
    jobs.enqueue(database, {})
    assert job_is_waiting(database)
    lease = jobs.claim(database, 600)
    assert not job_is_waiting(database)
    jobs.release(database, lease)
    jobs.claim(database, 0)  # by a worker that then went silent
    assert job_is_waiting(database)


def test_the_worker_runs_at_low_priority_and_stops_with_the_server(database, tmp_path):
    notes = tmp_path / "notes"
    with embedded_worker(Shop(Settings(), database, {}), Schedule(), [sys.executable, "-c", BUSY, notes]):
        jobs.enqueue(database, {})
        eventually(lambda: notes.exists() and notes.read_text())
    assert notes.read_text() in ("stopped at 10", f"stopped at {max(os.nice(0), 10)}")
