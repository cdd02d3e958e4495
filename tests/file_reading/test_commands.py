import io
import json
import signal
import subprocess
import sys

import polars as pl
import pytest

ORDERS = """\
order,customer,date,store,sku,product,qty,price,status
1,c1,2026-01-05 10:00,North,=A1,Tea,2,1.5,paid
1,c1,2026-01-05 10:00,North,007,Jam,1,3,paid
2,,2026-01-06 11:00,,007,Jam,-1,3,paid
3,c2,2026-01-07 12:00,South,007,Jam,1,3,cancelled
"""


def run_import(shop, content, *options):
    (shop.folder / "orders.csv").write_text(content)
    return shop.run("import", "orders.csv", *options)


def exported(shop, *options):
    assert shop.run("export", "all.parquet", *options).exit_code == 0
    return pl.read_parquet(shop.folder / "all.parquet")


def test_the_summary_accounts_for_every_row(shop):
    run_import(shop, ORDERS)
    changed = ORDERS.replace("-1,3,paid", "-1,3,cancelled") + ",,,,,,,,\n4,,,,B,Bun,1,1,\n"
    [report] = json.loads(run_import(shop, changed, "--json").stdout)["files"]
    assert [report[result]["lines"] for result in ("new", "unchanged", "replaced")] == [1, 3, 1]
    assert (report["rows"], report["set_aside"], report["columns"]["item"]) == (6, {"empty": 1}, "sku")
    assert "5 unchanged (transactions: 4)" in run_import(shop, changed).stdout


def test_a_dry_run_shows_baskets_and_makes_no_store(shop):
    result = run_import(shop, ORDERS, "--dry-run")
    assert "2 x =A1 at 1.5" in result.stdout
    assert not (shop.folder / ".pannier").exists()


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_an_export_imports_back(shop, monkeypatch, name):
    run_import(shop, ORDERS)
    before = exported(shop, "--returns")
    assert (before.height, exported(shop)["item"].sort().to_list()) == (4, ["007", "=A1"])
    assert json.loads(shop.run("export", name, "--returns", "--json").stdout)["rows"] == 4
    monkeypatch.setenv("PANNIER_HOME", "second")
    monkeypatch.setenv("PANNIER_TIMEZONE", "Asia/Tokyo")
    assert shop.run("import", name).exit_code == 0
    assert exported(shop, "--returns").equals(before)


def test_a_bad_file_stores_nothing_unless_rejects_are_asked_for(shop):
    bad = ORDERS + "4,,,,B,Bun,two,1,\n"
    refused = run_import(shop, bad)
    assert refused.exit_code == 1
    assert "line 6, column 'qty': 'two'" in refused.stderr
    assert run_import(shop, bad, "--rejects", "orders.csv").exit_code == 1
    assert not (shop.folder / ".pannier").exists()
    assert "1 rejected" in run_import(shop, bad, "--rejects", "bad.csv").stdout
    assert exported(shop, "--returns").height == 4


def test_a_stored_id_on_another_day_needs_replace(shop):
    run_import(shop, ORDERS)
    moved = ORDERS.replace("01-05", "01-04") + "4,,,,B,Bun,1,1,\n"
    assert "--replace" in run_import(shop, moved).stderr
    assert exported(shop).height == 2
    assert run_import(shop, moved, "--replace").exit_code == 0
    assert exported(shop).height == 3


def test_generated_baskets_join_real_ones_only_when_allowed(shop):
    run_import(shop, ORDERS)
    generated = "transaction_id,item\nsynthetic-1,a\n"
    assert "--allow-synthetic" in run_import(shop, generated).stderr
    assert run_import(shop, generated, "--allow-synthetic").exit_code == 0


def test_standard_input(shop, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(ORDERS.encode())))
    assert shop.run("import", "-").exit_code == 0
    assert exported(shop).height == 2


def test_import_items(shop):
    (shop.folder / "items.csv").write_text("nr;name;available\n007;Jam;no\n")
    result = shop.run("import-items", "items.csv", "--column", "item=nr", "--json")
    assert json.loads(result.stdout)["columns"] == {"item": "nr", "name": "name", "available": "available"}


def test_an_import_that_is_killed_stores_nothing(shop):
    run_import(shop, ORDERS)
    (shop.folder / "more.csv").write_text("order,item\n8,a\n9,b\n")
    dying = """
import os, signal
from app.importer.orders import Orders
from pannier.cli import main

def batches(self, progress, whole=Orders.batches):
    yield next(whole(self)).head(1)
    os.kill(os.getpid(), signal.SIGKILL)

Orders.batches = batches
main(["import", "more.csv"])
"""
    assert subprocess.run([sys.executable, "-c", dying], check=False).returncode == -signal.SIGKILL
    assert exported(shop).height == 2
    assert shop.run("import", "more.csv").exit_code == 0
    assert exported(shop).height == 4
