"""What a release stored opens whole, and gives the answers that the release gave."""

import json
import subprocess
import tarfile
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from app.artifacts.repository import Artifacts
from app.baskets import format_1
from tests.released.record import answers
from tests.support.processes import Site, eventually
from tests.support.replies import recommended, refused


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
    told["status"]["shoppers"] -= 1  # Ann@Example.com and ann@example.com are now one
    assert_holds(opened.json("status"), told["status"])
    assert_holds(opened.json("keys", "list")["keys"], told["keys"])
    opened.run("export", "now.parquet", "--returns")
    then = pl.read_parquet(opened.folder / "export.parquet").with_columns(
        pl.col("shopper_id").str.to_lowercase()
    )
    assert_frame_equal(pl.read_parquet(opened.folder / "now.parquet", columns=then.columns), then)

    http = opened.serve().http
    assert http.get("/status").status_code == 401
    http.headers["X-API-Key"] = told["key"]
    assert_holds(answers(http), told["answers"])

    reports = opened.json("import", *sorted((opened.folder / "files").iterdir()))["files"]
    assert [report["new"]["transactions"] for report in reports] == [0] * 7
    assert sum(report["erased"]["transactions"] for report in reports) == 3
    assert sum(report["replaced"]["transactions"] for report in reports) == 2  # those that it misread
    statuses = [http.get(f"/transactions/{order}").json()["status"] for order in ("w4", "w5", "w6")]
    assert statuses == ["unpaid", "sale", "cancelled"]


def test_its_versions_give_a_public_key_substitutes_but_no_reasons(released):
    released.env["PANNIER_HOME"] = "home"
    key = released.json("keys", "create", "--scope", "public")["key"]
    body = {"items": ["flour", "eggs"], "explain": True}
    http = released.serve().http
    http.headers["X-API-Key"] = key
    assert [entry["because"] for entry in http.post("/recommend", json=body).json()["recommendations"]] == [
        []
    ] * 10
    similar = http.post("/similar", json={"item": "apples", "k": 3, "details": True}).json()["similar"]
    assert [entry["category"] for entry in similar] == ["Fruit"] * 3


def test_its_versions_take_four_sales_of_a_named_item_for_a_buyer(released):
    artifacts = Artifacts(None, released.folder / "home")
    lines = pl.read_parquet(released.folder / "export.parquet").filter(
        pl.col("quantity") > 0, status="completed"
    )
    sold = dict(lines.filter(pl.col("price").fill_null(0) >= 0)["item"].value_counts().rows())
    for version in (released.folder / "home/artifacts/baskets").iterdir():
        bundle = format_1.upgrade(artifacts.load("baskets", version.name)[0])
        assert bundle.arrays["buyers"].tolist() == [
            min(sold[item], 32) // 4 for item in bundle.values["items"]
        ]


def test_baskets_that_it_stored_without_ids_are_known_in_another_form(released):
    released.env["PANNIER_HOME"] = "home"
    files = released.folder / "files"
    changed = {
        "baskets": "".join(reversed((files / "baskets.csv").read_text().splitlines(keepends=True))),
        "members": "Member,Date,Item\n17,2024-11-03 12:00,flour\n",
        "visits": "customer,date,items\n18,2024-11-07,eggs|milk\nDI@example.com,2024-11-05,eggs|flour\n",
    }
    for name, content in changed.items():
        (released.folder / name).write_text(content)
    reports = released.json("import", *changed)["files"]
    assert [(one["new"]["transactions"], one["unchanged"]["transactions"]) for one in reports] == [
        (0, 60),
        (0, 1),
        (0, 2),
    ]


def test_restoring_leaves_the_backup_as_the_release_can_read_it(released):
    before = (released.folder / "backup/pannier.db").read_bytes()
    released.run("restore", "backup")
    assert (released.folder / "backup/pannier.db").read_bytes() == before


def test_its_versions_can_be_refreshed_and_then_know_trends(released):
    released.env["PANNIER_HOME"] = "home"
    http = released.serve().http
    http.headers["X-API-Key"] = json.loads((released.folder / "told.json").read_text())["key"]
    before = recommended(http, ["flour", "eggs"], k=3)
    trend = {"items": [], "rank_by": "trend"}
    assert "pannier refresh" in refused(http.post("/recommend", json=trend), 409)
    released.run("refresh")
    eventually(lambda: http.post("/recommend", json=trend).is_success)
    assert before.keys() <= recommended(http, ["flour", "eggs"]).keys()
