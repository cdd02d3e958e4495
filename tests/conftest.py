"""Fixtures for every suite: a throwaway home with the command line, a simulated grocer, both databases."""

import io
import os
from contextlib import closing, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from app.database.bulk import training_data_from_lines
from app.database.connection import Database
from app.database.migrate import prepare
from pannier.demo.grocer import simulate
from tests.support.postgres import Postgres, find_binaries

pytest_plugins = ["tests.support.s3", "tests.support.trained"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@dataclass
class Result:
    exit_code: int
    stdout: str
    stderr: str


@dataclass
class Shop:
    folder: Path

    def run(self, *words):
        from pannier.cli import main

        out, err = io.StringIO(), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as ended:
            main([str(word) for word in words])
        return Result(ended.value.code or 0, out.getvalue(), err.getvalue())


@pytest.fixture(scope="session", autouse=True)
def _no_real_store():
    for name in [name for name in os.environ if name.startswith("PANNIER_")]:
        del os.environ[name]


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Shop(tmp_path)


@pytest.fixture(scope="session")
def grocer():
    return simulate(shoppers=400)


@pytest.fixture(scope="session")
def sales(grocer):
    return training_data_from_lines(grocer.lines)


@pytest.fixture(scope="session")
def postgres():
    if not (binaries := find_binaries()):
        reason = "Postgres's initdb and pg_ctl are not installed"
        pytest.fail(reason) if os.environ.get("REQUIRE_POSTGRES") else pytest.skip(reason)
    with Postgres(binaries) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path):
    """Of an empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'store.db'}"
    return request.getfixturevalue("postgres").empty_database()


@pytest.fixture
def database(database_url):
    with closing(Database(database_url)) as opened:
        prepare(opened, create=True)
        yield opened
