from concurrent.futures import ThreadPoolExecutor

import pytest

from app.database import jobs
from app.database.jobs import LeaseLost
from app.database.versions import read_pointers, record_version
from tests.support.receipts import put, receipt

EXPIRED = 0


def test_each_job_goes_to_one_worker(database):
    for seed in range(6):
        jobs.enqueue(database, {"seed": seed})
    with ThreadPoolExecutor(8) as workers:
        leases = list(workers.map(lambda _: jobs.claim(database, 60), range(12)))
    assert sorted(lease.plan["seed"] for lease in leases if lease) == list(range(6))


def test_the_same_training_is_queued_once_unless_the_data_changed_after_it_began(database):
    with ThreadPoolExecutor(4) as clicks:
        assert {job["id"] for job in clicks.map(lambda _: jobs.enqueue(database, {}), range(4))} == {"1"}
    jobs.claim(database, 60)
    assert jobs.enqueue(database, {})["id"] == "1"
    for order in "ab":
        put(database, receipt(order, "tea"))
        assert jobs.enqueue(database, {})["id"] == "2"


def test_a_lease_that_ran_out_can_neither_report_nor_publish(database):
    jobs.enqueue(database, {})
    stale = jobs.claim(database, EXPIRED)
    manifest = {"model": "m", "kind": "shoppers", "version": "v"}
    with pytest.raises(LeaseLost):
        record_version(database, manifest, stale.began_us, stale)
    fresh = jobs.claim(database, 60)
    with pytest.raises(LeaseLost):
        jobs.report(database, stale, {})
    assert (fresh.attempt, fresh.began_us, read_pointers(database)) == (2, stale.began_us, {})
    assert record_version(database, manifest, fresh.began_us, fresh)


def test_a_job_that_keeps_killing_its_worker_fails(database):
    jobs.enqueue(database, {})
    assert [bool(jobs.claim(database, EXPIRED)) for _ in range(4)] == [True, True, True, False]
    [job] = jobs.read_jobs(database)
    assert (job["state"], job["attempts"]) == ("failed", 3)


def test_a_retry_waits_and_a_release_costs_no_attempt(database):
    jobs.enqueue(database, {})
    jobs.release(database, jobs.claim(database, 60))
    lease = jobs.claim(database, 60)
    jobs.retry(database, lease, "the bucket is down")
    assert (lease.attempt, jobs.claim(database, 60)) == (1, None)
    assert [(job["state"], job["error"]) for job in jobs.read_jobs(database)] == [
        ("queued", "the bucket is down")
    ]


def test_workers_on_one_schedule_queue_one_job_an_interval(database):
    with ThreadPoolExecutor(4) as workers:
        assert (
            sum(workers.map(lambda _: jobs.enqueue_if_due(database, "every", {"a": 1}, 3600), range(8))) == 1
        )
    jobs.finish(database, jobs.claim(database, 60), "succeeded", [], None)
    assert not jobs.enqueue_if_due(database, "every", {"a": 1}, 3600)
    assert jobs.enqueue_if_due(database, "every", {"a": 2}, 3600)
    assert jobs.enqueue_if_due(database, "every", {"a": 1}, 0)
