"""What is due when, and which versions stay."""

import pytest
from sqlalchemy import update

from app.core.errors import Conflict, NotFound
from app.core.settings import Settings
from app.database import counters, jobs, schema
from app.database.counters import read_order_changes
from app.database.pruning import delete_old_versions, drop_versions
from app.database.versions import (
    activate,
    read_database_time,
    read_pointers,
    read_versions,
    record_refresh,
    record_version,
    rollback_target,
)
from app.serving.schedule import Schedule, why_not_updated
from app.serving.shop import Shop
from training.kinds import KINDS


def manifest(database, version, orders=50_000, until=None):
    fixed = {"model": "baskets", "kind": "baskets", "recipe": "default", "version": version}
    seen = read_order_changes(database)._asdict()
    return fixed | {"data": {"transactions": orders, "until": until}, "order_changes": seen}


def train(database, version, lease=None, began_us=None, **data):
    began_us = began_us or read_database_time(database)
    return record_version(database, manifest(database, version, **data), began_us, lease)


def active(database):
    return read_pointers(database)["baskets"].active_version


def refresh(database, version, parent=None):
    now = read_database_time(database)
    return record_refresh(database, manifest(database, version), parent or active(database), now, None)


def happen(database, **counts):
    with database.write() as connection:
        for name, count in counts.items():
            counters.advance(connection, name, count)


def wait(database, hours):
    times = {"jobs": "created_us", "versions": "created_us", "models": "decided_us"}
    with database.write() as connection:
        for name, column in times.items():
            table = schema.metadata.tables[name]
            connection.execute(update(table).values({column: table.c[column] - int(hours * 3600e6)}))


def due(database, **options):
    Schedule(**options).queue_due_jobs(Shop(Settings(), database, KINDS))
    names = []
    while lease := jobs.claim(database, 60):
        jobs.finish(database, lease, "succeeded", [], None)
        names.append(lease.schedule)
    return names


@pytest.mark.parametrize(("orders", "enough"), [(50_000, 100), (2_000, 20)])
def test_a_refresh_is_due_at_a_hundred_orders_or_a_hundredth(database, orders, enough):
    train(database, "a", orders=orders)
    happen(database, transactions=enough - 1)
    assert due(database) == []
    happen(database, transactions=1)
    assert (due(database, refresh=False), due(database), due(database)) == ([], ["refresh"], [])
    wait(database, 4 / 60)
    assert due(database) == ["refresh"]
    assert (jobs.read_jobs(database), len(database.fetch(schema.jobs.select()))) == ([], 1)
    refresh(database, "b")
    wait(database, 1)
    assert due(database) == []
    for removal in ("erasures", "undos"):
        happen(database, transactions=1, **{removal: 1})
        assert due(database) == ["refresh"]
        refresh(database, removal)
        wait(database, 1)


def test_a_training_is_due_daily_if_there_are_new_orders(database):
    train(database, "a")
    wait(database, 25)
    assert due(database) == []
    train(database, "b")
    happen(database, transactions=1)
    wait(database, 23)
    refresh(database, "c")
    assert due(database) == []
    wait(database, 2)
    assert (due(database, retrain=False), due(database), due(database)) == ([], ["daily"], [])


def test_a_chosen_version_or_a_backtest_is_left_alone_until_the_next_training(database):
    def left_alone():
        happen(database, transactions=1_000)
        wait(database, 25)
        reasons = why_not_updated(Shop(Settings(), database, KINDS))
        assert due(database) == ([] if reasons else ["refresh", "daily"])
        return reasons.get("baskets", "")

    train(database, "a", until="2024-11-01")
    assert "up to 2024-11-01" in left_alone()
    train(database, "b")
    assert not left_alone()
    activate(database, "baskets", "b")
    refresh(database, "c")
    assert "chosen by hand" in left_alone()
    train(database, "d")
    assert not left_alone()


def test_a_refresh_is_no_decision(database):
    train(database, "a")
    refresh(database, "a1")
    began_us = read_database_time(database)
    refresh(database, "a2")
    assert train(database, "b", began_us=began_us)
    assert not refresh(database, "a3", parent="a2")
    refresh(database, "b1")
    assert rollback_target(database, "baskets") == "a"
    activate(database, "baskets", "a", rollback=True)
    assert rollback_target(database, "baskets") is None


def test_only_automatic_versions_prune_themselves(database):
    train(database, "by hand")
    for day in range(13):
        jobs.enqueue_if_due(database, "daily", {}, 0)
        train(database, f"day {day}", lease := jobs.claim(database, 60))
        jobs.finish(database, lease, "succeeded", [], None)
        refresh(database, f"day {day} refreshed")
        delete_old_versions(database, "baskets", 10, only_scheduled=True)
    kept = ["day 12 refreshed", *(f"day {day}" for day in range(12, 2, -1)), "by hand"]
    assert [version.version for version in read_versions(database)] == kept
    delete_old_versions(database, "baskets", 0)
    assert [version.version for version in read_versions(database)] == kept[:3]


@pytest.mark.parametrize(("damaged", "left"), [("b1", "b"), ("b", "b1")])
def test_a_refresh_and_its_training_stand_in_for_each_other(database, damaged, left):
    train(database, "a")
    train(database, "b")
    refresh(database, "b1")
    drop_versions(database, "baskets", [damaged])
    assert (active(database), rollback_target(database, "baskets")) == (left, "a")


def test_a_cancelled_job_is_not_claimed_and_cannot_publish(database):
    running, waiting, ended = (int(jobs.enqueue(database, {"seed": seed})["id"]) for seed in range(3))
    lease = jobs.claim(database, 60)
    assert [jobs.cancel(database, job)["state"] for job in (running, waiting, waiting)] == ["cancelled"] * 3
    with pytest.raises(jobs.LeaseLost):
        train(database, "a", lease)
    jobs.finish(database, jobs.claim(database, 60), "succeeded", [], None)
    with pytest.raises(Conflict, match="already ended"):
        jobs.cancel(database, ended)
    with pytest.raises(NotFound):
        jobs.cancel(database, 99)
