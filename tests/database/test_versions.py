import pytest

from app.core.errors import Conflict, NotFound
from app.database.pruning import delete_old_versions
from app.database.versions import (
    activate,
    read_database_time,
    read_pointers,
    read_versions,
    record_version,
    rollback_target,
)


def publish(database, version, began_us=None, kind="shoppers", live=True):
    began_us = began_us or read_database_time(database)
    return record_version(
        database, {"model": "m", "kind": kind, "version": version}, began_us if live else None, None
    )


def roll_back(database):
    activate(database, "m", rollback_target(database, "m"), rollback=True)
    return read_pointers(database)["m"].active_version


def test_each_rollback_goes_one_further_back_and_skips_what_never_served(database):
    for version in "abcd":
        publish(database, version, live=version != "c")
    assert [(v.version, v.active) for v in read_versions(database, "m")] == [
        ("d", True),
        ("c", False),
        ("b", False),
        ("a", False),
    ]
    assert [roll_back(database), roll_back(database), rollback_target(database, "m")] == ["b", "a", None]


def test_a_job_that_was_already_running_does_not_undo_a_rollback(database):
    publish(database, "a")
    publish(database, "b")
    began_us = read_database_time(database)
    roll_back(database)
    assert not publish(database, "c", began_us)
    assert read_pointers(database)["m"].active_version == "a"
    assert publish(database, "d")


def test_of_overlapping_jobs_the_one_with_fresher_data_wins(database):
    oldest, middle, newest = (read_database_time(database) + n for n in range(3))
    assert [
        publish(database, "b", middle),
        publish(database, "c", newest),
        publish(database, "a", oldest),
    ] == [True, True, False]


def test_pruning_spares_the_newest_the_active_and_its_rollback_target(database):
    for version in "abcde":
        publish(database, version, live=version <= "c")
    assert delete_old_versions(database, "m", keep=1) == ["d", "a"]
    assert (roll_back(database), rollback_target(database, "m")) == ("b", None)
    with pytest.raises(NotFound):
        activate(database, "m", "a")


def test_a_model_keeps_its_kind(database):
    publish(database, "a")
    with pytest.raises(Conflict, match="--name"):
        publish(database, "b", kind="table")
