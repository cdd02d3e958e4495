"""Has a release write a small shop, and packs what it stored beside what it answered.

    python -m tests.released.record PATH/TO/THE/RELEASE/bin/pannier tests/released/0.1.0.tar.xz

Run this once for each release that changes a stored format. An archive is never written again.
"""

import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl

from pannier.demo.grocer import simulate
from tests.support import processes
from tests.support.postgres import Postgres, find_binaries

FILES = {
    "web.csv": """\
Order ID,Email,Order Date,SKU,Item Name,Quantity,Price,Status
w1,Ann@Example.com,2024-12-01 10:00,eggs,Eggs,1,2.5,Completed
w1,Ann@Example.com,2024-12-01 10:00,flour,Flour,2,1.2,Completed
w2,ann@example.com,2024-12-02 10:00,milk,Milk,1,1.1,Completed
w3,Gone@Example.com,2024-12-03 10:00,eggs,Eggs,1,2.5,Completed
w4,bo@example.com,2024-12-04 10:00,milk,Milk,1,1.1,Pending payment
w5,bo@example.com,2024-12-05 10:00,eggs,Eggs,1,2.5,Fraud check passed
w6,bo@example.com,2024-12-06 10:00,flour,Flour,1,1.2,Cancelled
""",
    "members.csv": """\
Member,Date,Item
Cy@Example.com,2024-11-01 09:15:42,eggs
Cy@Example.com,2024-11-01 09:15:42,milk
Gone@Example.com,2024-11-02 09:00:00,milk
17,2024-11-03 12:00:07,flour
""",
    "till.csv": """\
Date,Time,Till,Item
2024-11-04,10:05:34,1,eggs
2024-11-04,10:05:34,2,eggs
2024-11-04,10:07:57,1,milk
""",
    "visits.csv": """\
customer,date,items
Di@Example.com,2024-11-05,eggs|flour
Di@Example.com,2024-11-05,eggs|flour
Gone@Example.com,2024-11-06,milk
18,2024-11-07,milk|eggs
""",
    "few-baskets.csv": "eggs,milk,flour\nmilk\nflour,eggs\nmilk\n",
}
TRAININGS = [
    "train --only baskets --recipe paper",
    "train --horizon-days 14",
    "train --name paper --recipe paper --horizon-days 14",
    "train-table table.csv --label bought --name visits",
    "train-table table.csv --label bought --name paper-visits --recipe paper",
]
SMALL = """
recommender = { width = 8, head_width = 8, neighbours = 20 }
generator = { embedding = 8, width = 16, blocks = 1, place_width = 4, max_steps = 200 }
propensity = { members = 2, width = 16, pieces = 4 }
paper_baskets = { hidden_sizes = [10], steps = 300 }
"""
FEATURES = {"pages": 9, "channel": "email"}
REQUESTS = [
    ("/recommend", {"items": ["flour", "eggs"], "k": 5}),
    ("/recommend", {"items": ["flour"], "shopper_id": "c17", "k": 5, "explain": True}),
    ("/recommend", {"items": [], "k": 5}),
    ("/propensity", {"shopper_id": "c17", "explain": True}),
    ("/propensity", {"shopper_id": "c17", "model": "paper"}),
    ("/propensity", {"model": "visits", "features": FEATURES}),
    ("/propensity", {"model": "paper-visits", "features": FEATURES}),
    ("/synthetic-baskets", {"count": 5, "seed": 7}),
    ("/items/lookup", {"items": ["eggs", "flour", "milk", "butter"]}),
]


def write_files(folder):
    folder.mkdir()
    grocer, rng = simulate(shoppers=150, days=150), np.random.default_rng(0)
    grocer.lines.write_parquet(folder / "orders.parquet")
    baskets = grocer.lines.group_by("transaction_id", maintain_order=True).agg("item")["item"].head(60)
    (folder / "baskets.csv").write_text("".join(",".join(basket) + "\n" for basket in baskets))
    for name, text in FILES.items():
        (folder / name).write_text(text)
    grocer.catalogue.with_columns(available=pl.col("item") != "butter").write_csv(folder.parent / "items.csv")
    pages, channel = rng.poisson(6, 600), rng.choice(["email", "search"], 600)
    bought = rng.random(600) < 1 / (1 + np.exp(4 - 0.4 * pages - 1.5 * (channel == "email")))
    pl.DataFrame({"pages": pages, "channel": channel, "bought": bought}).write_csv(
        folder.parent / "table.csv"
    )


def fill(site):
    """Returns the key that it made."""
    write_files(site.folder / "files")
    (site.folder / "small.toml").write_text(SMALL)
    site.run("import", *sorted((site.folder / "files").iterdir()))
    site.run("import-items", "items.csv")
    site.run("erase", "Gone@Example.com")
    for training in TRAININGS:
        command = [processes.PANNIER, *training.split(), "--config", "small.toml"]
        done = subprocess.run(command, cwd=site.folder, env=site.env, capture_output=True, text=True)
        assert done.returncode in (0, 3), done.stderr
    for version in site.json("models", "list")["versions"][::-1]:  # the newest of each ends up active
        site.run("models", "activate", version["model"], version["version"])
    site.run("keys", "revoke", site.json("keys", "create")["id"])
    return site.json("keys", "create", "--scope", "admin")["key"]


def answers(http):
    """The replies to `REQUESTS`, then those of the paper recipe for baskets, which is an older version."""
    found = [http.post(route, json=body).raise_for_status().json() for route, body in REQUESTS]
    versions = http.get("/models/baskets/versions").json()["versions"]
    [paper] = [entry["version"] for entry in versions if entry["recipe"] == "paper"]
    http.post(f"/models/baskets/versions/{paper}/activate").raise_for_status()
    return found + [http.post(route, json=body).raise_for_status().json() for route, body in REQUESTS[::7]]


def record(site, packed):
    key = fill(site)
    site.run("export", packed / "export.parquet", "--returns")
    site.run("backup", packed / "backup")
    shutil.copytree(site.folder / ".pannier", packed / "home")
    shutil.copytree(site.folder / "files", packed / "files")
    status, http = site.json("status"), site.serve().http
    http.headers["X-API-Key"] = key
    del status["store"]
    told = {"key": key, "status": status, "keys": site.json("keys", "list")["keys"], "answers": answers(http)}
    (packed / "told.json").write_text(json.dumps(told, indent=1))
    with Postgres(find_binaries()) as postgres:
        url = postgres.empty_database()
        site.env |= {"PANNIER_DATABASE_URL": url, "PANNIER_HOME": "on-postgres"}
        site.run("restore", packed / "backup")
        dump = [postgres.binaries / "pg_dump", "--no-owner", url]
        (packed / "postgres.sql").write_bytes(subprocess.check_output(dump))


if __name__ == "__main__":
    processes.PANNIER = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as work, tempfile.TemporaryDirectory() as packed:
        with closing(processes.Site(Path(work))) as site:
            record(site, Path(packed))
        with tarfile.open(sys.argv[2], "w:xz", preset=9) as archive:
            archive.add(packed, ".")
