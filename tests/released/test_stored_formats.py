"""What a release stored opens whole, and gives the answers that the release gave."""

import json
import subprocess
import tarfile
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.released.record import answers
from tests.support.processes import Site


@pytest.fixture
def released(tmp_path):
    with tarfile.open(Path(__file__).with_name("0.1.0.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    with closing(Site(tmp_path)) as site:
        yield site


@pytest.fixture(params=["home", "home on Postgres", "backup", "backup to Postgres"])
def opened(request, released):
    if "Postgres" in request.param:
        postgres = request.getfixturevalue("postgres")
        released.env["PANNIER_DATABASE_URL"] = url = postgres.empty_database()
    if request.param.startswith("backup"):
        released.run("restore", "backup")
        return released
    released.env["PANNIER_HOME"] = "home"
    if "Postgres" in request.param:
        load = [postgres.binaries / "psql", "-v", "ON_ERROR_STOP=1", "-f", "postgres.sql", url]
        subprocess.run(load, cwd=released.folder, check=True, capture_output=True)
        released.run("migrate")
    return released


def assert_holds(found, told):
    """A later release may add fields, and another processor may round differently."""
    if isinstance(told, dict):
        for name, value in told.items():
            assert_holds(found[name], value)
    elif isinstance(told, list):
        for pair in zip(found, told, strict=True):
            assert_holds(*pair)
    else:
        assert found == (pytest.approx(told, abs=1e-4) if isinstance(told, float) else told)


def test_it_opens_whole_and_answers_alike(opened):
    told = json.loads((opened.folder / "told.json").read_text())
    assert_holds(opened.json("status"), told["status"])
    assert_holds(opened.json("keys", "list")["keys"], told["keys"])
    opened.run("export", "now.parquet", "--returns")
    then = pl.read_parquet(opened.folder / "export.parquet")
    assert_frame_equal(pl.read_parquet(opened.folder / "now.parquet", columns=then.columns), then)

    http = opened.serve().http
    assert http.get("/status").status_code == 401
    http.headers["X-API-Key"] = told["key"]
    assert_holds(answers(http), told["answers"])

    reports = opened.json("import", *sorted((opened.folder / "files").iterdir()))["files"]
    assert [report["new"]["transactions"] for report in reports] == [0] * 7
    assert sum(report["erased"]["transactions"] for report in reports) == 3
