"""What a killed process, a long read or a damaged version leaves behind."""

import sqlite3
import subprocess
import sys
import unicodedata
from contextlib import closing

from app.core.scratch import scratch_folder, sweep_scratch
from tests.support.processes import Site, eventually
from tests.support.replies import ok, post_orders, refused
from tests.support.versions import truncate

KILLED = """
import os, pathlib, sys
from app.core.scratch import scratch_folder
with scratch_folder() as upload, scratch_folder(pathlib.Path(sys.argv[1])) as backup:
    for folder in (upload, backup):
        (folder / "orders.csv").write_text("ann@example.com")
    os.kill(os.getpid(), 9)
"""


def test_the_next_command_removes_what_a_killed_one_left(site):
    (elsewhere := site.folder / "backups").mkdir()
    subprocess.run([sys.executable, "-c", KILLED, elsewhere], env=site.env)
    assert len(list(site.folder.rglob("orders.csv"))) == 2
    site.run("status")
    assert not list(site.folder.rglob(".pannier-scratch-*"))


def test_a_folder_in_use_is_not_swept(tmp_path):
    with scratch_folder(tmp_path) as folder:
        sweep_scratch(tmp_path)
        assert folder.is_dir()
    assert not list(tmp_path.iterdir())


def test_a_server_finishes_an_erasure_once_a_long_read_has_ended(site):
    http, file = site.serve().http, site.folder / ".pannier/pannier.db"
    shoppers = ["ann@example.com", "Zoë"]
    ok(
        post_orders(
            http, *({"transaction_id": who, "shopper_id": who, "items": ["milk"]} for who in shoppers)
        )
    )
    assert site.json("erase", unicodedata.normalize("NFD", "Zoë"))["erased_transactions"] == 1

    def is_stored():
        # In another process, since closing a file here would drop this one's locks on it.
        return not subprocess.run(["grep", "-qs", shoppers[0], file, f"{file}-wal"]).returncode

    with closing(sqlite3.connect(file)) as reader:
        reader.executescript("BEGIN; SELECT * FROM transactions LIMIT 1")
        assert "Repeat the erasure" in refused(http.delete(f"/shoppers/{shoppers[0]}"), 503)
        assert is_stored()
    eventually(lambda: not is_stored())


def test_backup_and_restore_keep_all_that_is_sound_and_tell_the_rest(site, tmp_path_factory):
    sound, key = site.active("visits"), site.json("keys", "create", "--name", "storefront")
    site.run("keys", "revoke", site.json("keys", "create")["id"])
    damaged = site.republish("visits", spoil=truncate)
    saved = site.json("backup", "monday")
    [entry] = saved["left_out"]
    assert (saved["versions"], entry["version"], entry["active_version"]) == (3, damaged, sound)
    assert site.active("visits") == damaged

    truncate(site.folder / "monday/artifacts/shoppers" / site.active("shoppers"))
    other = Site(tmp_path_factory.mktemp("restored"))
    said = other.run("restore", site.folder / "monday").stdout
    assert f"and 2 versions from {site.folder / 'monday'}, as of {saved['created']}" in said
    assert f"Left out version {site.active('shoppers')} of shoppers, which is damaged" in said
    assert [line.split()[:2] for line in said.partition("Created\n")[2].splitlines()] == [
        [key["id"], "storefront"]
    ]
    before, after = site.json("status"), other.json("status")
    assert after["transactions"] == before["transactions"]
    assert after["models"] == before["models"] | {"visits": sound, "shoppers": None}
    files = [path for path in (other.folder / ".pannier/artifacts").rglob("*") if path.is_file()]
    assert {path.stat().st_mode & 0o222 for path in files} == {0}
